//===- CompiledFile.cpp - Compiled Ethos-U .tflite files ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/CompiledFile.h"

#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using llvm::Error;

std::vector<const NpuProgram *> CompiledFile::getPrograms() const {
  std::vector<const NpuProgram *> programs;
  for (const FileOperator &op : operators)
    if (op.program)
      programs.push_back(&*op.program);
  return programs;
}

int64_t CompiledFile::getArenaBytes() const {
  int64_t end = 0;
  for (const NpuProgram *program : getPrograms())
    end = std::max(end, program->arenaBytes);
  for (const FileTensor &tensor : tensors)
    if (tensor.offset)
      end = std::max(end, *tensor.offset + tensor.getStoredBytes());
  return end;
}

int64_t CompiledFile::getPlannedBytes() const {
  std::vector<const NpuProgram *> programs = getPrograms();
  return programs.empty()
             ? getArenaBytes()
             : programs.front()->regions.getScratchBytes(getArenaBytes());
}

std::pair<int64_t, int64_t>
CompiledFile::locate(const FileTensor &tensor) const {
  int64_t offset = tensor.offset.value_or(0);
  auto first =
      llvm::find_if(operators, [](auto &op) { return op.program.has_value(); });
  return (first == operators.end() ? ethosu::ArenaRegions()
                                   : first->program->regions)
      .locate(offset);
}

std::vector<size_t> CompiledFile::getVariables() const {
  std::vector<size_t> positions;
  for (auto [position, tensor] : llvm::enumerate(tensors))
    if (tensor.isVariable)
      positions.push_back(position);
  return positions;
}

std::optional<size_t>
CompiledFile::findStreamed(llvm::ArrayRef<size_t> positions) const {
  for (size_t position : positions)
    if (tensors[position].ringBytes)
      return position;
  return std::nullopt;
}

std::vector<TensorInfo>
CompiledFile::getInfos(llvm::ArrayRef<size_t> positions) const {
  std::vector<TensorInfo> infos;
  for (size_t position : positions)
    infos.push_back(tensors[position].info);
  return infos;
}

std::vector<std::string> CompiledFile::getOperatorsElsewhere() const {
  std::vector<std::string> names;
  auto model = llvm::expectedToOptional(tflite::readModel(source));
  if (!model)
    return names;
  for (const tflite::SubGraph *graph : llvm::drop_begin(*(*model)->subgraphs()))
    for (const auto *op :
         tflite::toVector<const tflite::Operator *>(graph->operators())) {
      auto code = llvm::expectedToOptional(getOperatorCode(**model, *op));
      names.push_back(code ? getOperatorName(**code) : "unknown");
    }
  return names;
}

static Error checkPlace(const FileTensor &tensor, int64_t arenaBytes) {
  int64_t bytes = tensor.getStoredBytes();
  if (!tensor.offset)
    return bytes == 0 ? Error::success()
                      : makeError("tensor '{0}' has no place in the arena",
                                  tensor.info.name);
  int64_t offset = *tensor.offset;
  if (offset % ethosu::kAlignment != 0)
    return makeError("tensor '{0}' is at arena offset {1}, but the driver "
                     "needs a multiple of {2}",
                     tensor.info.name, offset, ethosu::kAlignment);
  if (offset < 0 || offset + bytes > arenaBytes)
    return makeError("tensor '{0}' takes {1} bytes at offset {2}, outside "
                     "the arena of {3} bytes",
                     tensor.info.name, bytes, offset, arenaBytes);
  return Error::success();
}

/// Bands must follow each other, and not overrun the output's ring.
static Error checkBands(const CompiledFile &file,
                        llvm::ArrayRef<size_t> positions,
                        int64_t FileOperator::*end) {
  std::optional<size_t> position = file.findStreamed(positions);
  const FileTensor *tensor = position ? &file.tensors[*position] : nullptr;
  int64_t total = tensor ? getByteSize(tensor->info) : 0, done = 0;
  bool isOutput = end == &FileOperator::sent;
  for (const FileOperator &op : file.operators) {
    if (op.*end < done || op.*end > total ||
        (tensor &&
         (!op.program || (isOutput && op.*end - done > tensor->ringBytes))))
      return makeError("the bands of a streamed tensor do not fit together");
    if (Error error = tensor ? checkPlace(*tensor, op.program->arenaBytes)
                             : Error::success())
      return error;
    done = op.*end;
  }
  if (isOutput && done != total)
    return makeError("the bands of the output end after {0} of {1} bytes", done,
                     total);
  return Error::success();
}

Error carina::checkPlacement(const CompiledFile &file) {
  if (Error error = checkBands(file, file.inputs, &FileOperator::received))
    return error;
  if (Error error = checkBands(file, file.outputs, &FileOperator::sent))
    return error;
  for (const FileOperator &op : file.operators)
    if (op.program)
      for (size_t position : llvm::concat<const size_t>(op.inputs, op.outputs))
        if (Error error =
                checkPlace(file.tensors[position], op.program->arenaBytes))
          return error;
  return Error::success();
}
