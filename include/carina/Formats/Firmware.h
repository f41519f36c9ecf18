//===- Firmware.h - Programs for use without an interpreter -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// All but the last hold programs for the NPU, and nothing for a CPU to run.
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

/// What one call of Arm's driver stands for. `regionBytes` are the sizes of the
/// regions from 1 on. Each that is in use, other than the fast scratch, becomes
/// an input that is named by its number.
llvm::Expected<CompiledFile>
readDriverCall(llvm::ArrayRef<uint8_t> payload,
               llvm::ArrayRef<uint8_t> constants,
               llvm::ArrayRef<int64_t> regionBytes);

struct CSources {
  std::string header, source;
};

/// `stem`.h and `stem`.c. Their identifiers start with the stem too.
llvm::Expected<CSources> writeCSources(const CompiledFile &file,
                                       llvm::StringRef stem);

/// Whether `text` is a header, or a source, that Carina wrote.
bool isGeneratedHeader(llvm::StringRef text);
bool isGeneratedSource(llvm::StringRef text);

/// The same for a file that may have been saved anew since.
bool isCSource(llvm::ArrayRef<uint8_t> file);
/// Reads what `writeCSources` wrote.
llvm::Expected<CompiledFile> readCSource(llvm::ArrayRef<uint8_t> file);

/// Sources that set up models, each given with its own stem, on one scratch.
llvm::Expected<CSources> writeGroupSources(
    llvm::ArrayRef<std::pair<std::string, const CompiledFile *>> models,
    llvm::StringRef stem);

struct MicroSources : CSources {
  /// With the interpreter's records.
  int64_t arenaBytes = 0;
  /// The operators that TFLite Micro has no kernel for.
  std::vector<std::string> missingKernels;
};

/// For TFLite Micro. `tflite` holds `file`, whose plan takes `plannedBytes`.
llvm::Expected<MicroSources> writeMicroSources(const CompiledFile &file,
                                               llvm::ArrayRef<uint8_t> tflite,
                                               int64_t plannedBytes,
                                               llvm::StringRef stem);

} // namespace carina

#endif // CARINA_FORMATS_FIRMWARE_H
