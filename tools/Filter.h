//===- Filter.h - Programs that turn one file into another ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_FILTER_H
#define CARINA_TOOLS_FILTER_H

#include "carina/Dialect/Utils/Migration.h"
#include "carina/Support/Files.h"
#include "carina/Support/InputLimits.h"
#include "carina/Support/Text.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

namespace carina::tool {

using Filter = llvm::function_ref<llvm::LogicalResult(
    std::unique_ptr<llvm::MemoryBuffer>, llvm::raw_ostream &)>;

/// A copy of the file, within the limits on input. "-" is the standard input.
inline llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readInput(llvm::StringRef path) {
  llvm::Expected<std::vector<uint8_t>> bytes = readFile(path);
  if (!bytes)
    return bytes.takeError();
  llvm::StringRef content = llvm::toStringRef(*bytes);
  // A flatbuffer starts with a small offset.
  bool isText = !mlir::isBytecode(llvm::MemoryBufferRef(content, path)) &&
                !llvm::is_contained(decodeText(content.take_front(4)), '\0');
  std::string text = isText ? migrateGenericForm(decodeText(content)) : "";
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(
      isText ? llvm::StringRef(text) : content, path == "-" ? "<stdin>" : path);
  if (llvm::Error error = checkNesting(text))
    return llvm::createFileError(buffer->getBufferIdentifier(),
                                 std::move(error));
  return buffer;
}

/// Returns the exit status. The output is replaced only on success. MLIR's own
/// drivers empty it first, and delete it on failure.
inline int runFilter(llvm::StringRef inputPath, llvm::StringRef outputPath,
                     Filter filter,
                     llvm::SmallVector<llvm::StringRef> otherInputs = {}) {
  auto refuse = [](llvm::Error error, int status = EXIT_FAILURE) {
    llvm::WithColor::error() << toString(std::move(error)) << "\n";
    return status;
  };
  otherInputs.push_back(inputPath);
  if (llvm::Error error = checkOutputPaths(outputPath, otherInputs))
    return refuse(std::move(error), /*status=*/2);
  auto input = readInput(inputPath);
  if (!input)
    return refuse(input.takeError());
  if (outputPath == "-")
    return failed(filter(std::move(*input), llvm::outs()));
  std::string output;
  llvm::raw_string_ostream stream(output);
  if (failed(filter(std::move(*input), stream)))
    return EXIT_FAILURE;
  llvm::Error error =
      writeFile(outputPath, llvm::arrayRefFromStringRef(output));
  return error ? refuse(std::move(error)) : EXIT_SUCCESS;
}

} // namespace carina::tool

#endif // CARINA_TOOLS_FILTER_H
