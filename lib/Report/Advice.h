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

/// "12.5 KiB".
std::string formatBytes(int64_t bytes);

} // namespace carina

#endif // CARINA_LIB_REPORT_ADVICE_H
