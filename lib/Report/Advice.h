//===- Advice.h - What a user could do about the costs ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_REPORT_ADVICE_H
#define CARINA_LIB_REPORT_ADVICE_H

#include "carina/Report/Analysis.h"

namespace carina {

std::vector<Advice> giveAdvice(const CompiledFile &file,
                               const Analysis &analysis);

/// Nothing unless a CPU operator seems to take a notable time.
std::optional<Advice> weighCpuOperators(const CompiledFile &file,
                                        double npuCycles);

/// "12.5 KiB".
std::string formatBytes(int64_t bytes);

} // namespace carina

#endif // CARINA_LIB_REPORT_ADVICE_H
