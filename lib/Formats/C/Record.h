//===- Record.h - What C sources say of their model -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_C_RECORD_H
#define CARINA_LIB_FORMATS_C_RECORD_H

#include "carina/Formats/CompiledFile.h"

namespace carina {

/// A comment with all that `readCSource` needs besides the arrays. `streams`
/// has the offset and the size of each operator's payload.
void printRecord(llvm::raw_ostream &os, const CompiledFile &file,
                 llvm::ArrayRef<std::pair<int64_t, int64_t>> streams);

} // namespace carina

#endif // CARINA_LIB_FORMATS_C_RECORD_H
