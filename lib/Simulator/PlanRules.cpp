//===- PlanRules.cpp - Checks of the arena between operators --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Only the arena lasts from one operator to the next. The driver may run
// another model in between, which takes the NPU's own memory and the dedicated
// SRAM.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::sim;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

Error sim::blame(const CompiledFile &file, size_t index, Error error) {
  if (!error || file.operators.size() == 1)
    return error;
  const FileOperator &op = file.operators[index];
  return makeError("operator {0} ({1}): {2}", index,
                   op.program ? "ethos-u" : op.name,
                   toString(std::move(error)));
}

/// Empty if the plan leaves the tensor to the runtime.
static Range getPlace(const FileTensor &tensor) {
  if (!tensor.offset)
    return {};
  return {*tensor.offset, *tensor.offset + tensor.getStoredBytes()};
}

namespace {
class PlanChecker {
public:
  explicit PlanChecker(const CompiledFile &file);

  Error checkNpuOperator(size_t index, const NpuProgram &program,
                         std::unique_ptr<Stream> &stream);
  Error checkCpuOperator(const FileOperator &op);
  Error checkDefined(llvm::StringRef role, ArrayRef<size_t> positions) const;

private:
  void define(const FileTensor &tensor) {
    Range place = getPlace(tensor);
    defined.set(place.begin, place.end);
  }

  const CompiledFile &file;
  llvm::BitVector defined;
  int64_t received = 0;
  /// For each tensor. Vela has several operators write parts of one.
  std::vector<size_t> lastWriters;
};
} // namespace

PlanChecker::PlanChecker(const CompiledFile &file)
    : file(file), defined(file.getArenaBytes()),
      lastWriters(file.tensors.size()) {
  for (auto [position, tensor] : llvm::enumerate(file.tensors))
    if (tensor.isVariable ||
        (llvm::is_contained(file.inputs, position) && !tensor.ringBytes))
      define(tensor);
  for (auto [index, op] : llvm::enumerate(file.operators))
    for (size_t output : op.outputs)
      lastWriters[output] = index;
}

Error PlanChecker::checkDefined(llvm::StringRef role,
                                ArrayRef<size_t> positions) const {
  for (size_t position : positions) {
    Range place = getPlace(file.tensors[position]);
    if (int hole = defined.find_first_unset_in(place.begin, place.end);
        hole >= 0)
      return makeError("{0} '{1}' includes byte {2} of the arena, which was "
                       "never written",
                       role, file.tensors[position].info.name, hole);
  }
  return Error::success();
}

Error PlanChecker::checkNpuOperator(size_t index, const NpuProgram &program,
                                    std::unique_ptr<Stream> &stream) {
  if (program.accelerator != &file.getAccelerator())
    return makeError("it is for {0}, but the first is for {1}",
                     program.accelerator->name, file.getAccelerator().name);
  if (Error error = Stream::decodeLegal(program).moveInto(stream))
    return error;
  const FileOperator &op = file.operators[index];
  if (std::optional<size_t> input = file.findStreamed(file.inputs);
      input && std::exchange(received, op.received) < op.received) {
    Range ring = getPlace(file.tensors[*input]);
    defined.set(ring.begin, std::min(ring.end, ring.begin + received));
  }
  if (Error error = stream->checkDataFlow(defined))
    return error;
  for (size_t output : op.outputs)
    if (lastWriters[output] == index)
      if (Error error = checkDefined("output", output))
        return stream->getCommands().back().blame(std::move(error));
  for (size_t input : op.inputs)
    if (file.tensors[input].isVariable)
      if (Error error = checkDefined("variable", input))
        return stream->getCommands().back().blame(std::move(error));
  return Error::success();
}

/// The kernels of these operators skip a copy to the same address.
static bool mayWorkInPlace(const FileOperator &op) {
  return op.name == "RESHAPE" || op.name == "SQUEEZE";
}

Error PlanChecker::checkCpuOperator(const FileOperator &op) {
  if (Error error = checkDefined("input", op.inputs))
    return error;
  for (size_t output : op.outputs) {
    const FileTensor &written = file.tensors[output];
    Range place = getPlace(written);
    for (size_t other : llvm::concat<const size_t>(op.inputs, op.outputs)) {
      const FileTensor &tensor = file.tensors[other];
      Range shared = {std::max(place.begin, getPlace(tensor).begin),
                      std::min(place.end, getPlace(tensor).end)};
      if (other != output && shared.size() > 0 &&
          !(mayWorkInPlace(op) && written.offset == tensor.offset))
        return makeError("output '{0}' shares {1} with tensor '{2}'",
                         written.info.name, describe(Space::Arena, shared),
                         tensor.info.name);
    }
    define(written);
  }
  return Error::success();
}

Expected<DecodedStreams> sim::checkOperators(const CompiledFile &file) {
  if (Error error = checkPlacement(file))
    return error;
  if (file.getArenaBytes() > INT32_MAX)
    return makeError("the arena takes 2 GiB or more");
  PlanChecker checker(file);
  DecodedStreams streams(file.operators.size());
  for (auto [index, op] : llvm::enumerate(file.operators))
    if (Error error = op.program ? checker.checkNpuOperator(index, *op.program,
                                                            streams[index])
                                 : checker.checkCpuOperator(op))
      return blame(file, index, std::move(error));
  if (Error error = checker.checkDefined("output", file.outputs))
    return error;
  return streams;
}
