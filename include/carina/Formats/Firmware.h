//===- Firmware.h - Programs for use without an interpreter -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// These formats hold one `ethos-u` operator, and nothing for a CPU to run.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_FIRMWARE_H
#define CARINA_FORMATS_FIRMWARE_H

#include "carina/Formats/CompiledFile.h"

namespace carina {

/// The .npz archive that Vela calls its raw format.
llvm::Expected<std::vector<uint8_t>> writeRawFile(const CompiledFile &file);
/// That format has no names and no signedness, and all its shapes have rank 6.
llvm::Expected<CompiledFile> readRawFile(llvm::ArrayRef<uint8_t> file);

struct CSources {
  std::string header, source;
};

/// `stem`.h and `stem`.c. Their identifiers start with the stem too.
llvm::Expected<CSources> writeCSources(const CompiledFile &file,
                                       llvm::StringRef stem);

/// Whether `text` is a header from `writeCSources`.
bool isGeneratedHeader(llvm::StringRef text);

} // namespace carina

#endif // CARINA_FORMATS_FIRMWARE_H
