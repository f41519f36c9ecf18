//===- Seams.cpp - Comparing models at their CPU operators ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Seams.h"

#include "carina/Formats/TFLiteExcerpt.h"
#include "carina/Import/TFLite.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace carina;
using namespace mlir;
using tflite::toVector;

static const tflite::SubGraph &getGraph(const tflite::Model &model) {
  return *model.subgraphs()->Get(0);
}

static std::vector<std::string> getTensorNames(const tflite::Model &model,
                                               const tflite::Operator &op) {
  const auto *tensors = getGraph(model).tensors();
  std::vector<std::string> names;
  for (int32_t index : toVector<int32_t>(
           tflite::getSize(op.outputs()) ? op.outputs() : op.inputs()))
    if (index >= 0 && index < tflite::getSize(tensors))
      names.push_back(tflite::toStringRef(tensors->Get(index)->name()).str());
  return names;
}

static bool touchesNpu(const CompiledFile &file, size_t tensor,
                       bool isOperand) {
  return llvm::any_of(file.operators, [&](const FileOperator &op) {
    return op.program &&
           llvm::is_contained(isOperand ? op.outputs : op.inputs, tensor);
  });
}

/// The arrays among `indices`, of which `listed` has those that are computed.
static std::vector<Seam::Port> findPorts(const CompiledFile &file,
                                         const tflite::Model &model,
                                         ArrayRef<int32_t> indices,
                                         ArrayRef<size_t> listed,
                                         bool areOperands) {
  std::vector<Seam::Port> ports;
  for (auto [position, index] : llvm::enumerate(indices)) {
    auto info = llvm::expectedToOptional(getTensorInfo(model, index));
    if (!info || getByteSize(*info) == 0)
      continue;
    Seam::Port port{position, *info};
    const auto *slot = llvm::find_if(listed, [&, index = index](size_t tensor) {
      return file.tensors[tensor].sourceIndex == index;
    });
    auto data = llvm::expectedToOptional(getBufferData(
        file.source, model, getGraph(model).tensors()->Get(index)->buffer()));
    if (slot != listed.end()) {
      port.slot = slot - listed.begin();
      port.touchesNpu = touchesNpu(file, *slot, areOperands);
    } else if (areOperands && data && std::ssize(*data) == getByteSize(*info)) {
      port.constant = *data;
    } else {
      continue;
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

Seam carina::describeSeam(const CompiledFile &file, const tflite::Model &source,
                          size_t index, std::optional<std::string> obstacle) {
  const FileOperator &op = file.operators[index];
  const tflite::Operator &original =
      *getGraph(source).operators()->Get(op.sourceIndex);
  Seam seam{index, op.name, getTensorNames(source, original),
            std::move(obstacle)};
  seam.operands = findPorts(file, source, toVector<int32_t>(original.inputs()),
                            op.inputs, /*areOperands=*/true);
  if (seam.obstacle)
    seam.results =
        findPorts(file, source, toVector<int32_t>(original.outputs()),
                  op.outputs, /*areOperands=*/false);
  else
    llvm::erase_if(seam.operands,
                   [](const Seam::Port &port) { return !port.touchesNpu; });
  return seam;
}

/// The operators that `outputs` depend on, in this inference or through state,
/// up to those that are `removed`.
static std::vector<int64_t>
findAncestors(ArrayRef<const tflite::Operator *> operators,
              ArrayRef<int32_t> outputs, const std::set<int64_t> &removed) {
  std::set<int32_t> needed(outputs.begin(), outputs.end());
  std::vector<int64_t> ancestors;
  for (int64_t index : llvm::reverse(llvm::seq(std::ssize(operators)))) {
    auto written = toVector<int32_t>(operators[index]->outputs());
    if (removed.contains(index) ||
        (!written.empty() && llvm::none_of(written, [&](int32_t tensor) {
          return needed.contains(tensor);
        })))
      continue;
    ancestors.push_back(index);
    for (int32_t tensor : toVector<int32_t>(operators[index]->inputs()))
      needed.insert(tensor);
  }
  std::ranges::reverse(ancestors);
  return ancestors;
}

/// Appends the tensors at `ports`. False if the operator has too few.
static bool appendPorts(ArrayRef<Seam::Port> ports,
                        const flatbuffers::Vector<int32_t> *indices,
                        std::vector<int32_t> &list) {
  return llvm::all_of(ports, [&](const Seam::Port &port) {
    bool exists = int64_t(port.position) < tflite::getSize(indices) &&
                  indices->Get(port.position) != tflite::kLeftOut;
    if (exists)
      list.push_back(indices->Get(port.position));
    return exists;
  });
}

FailureOr<std::vector<uint8_t>> carina::openAtSeams(ArrayRef<uint8_t> file,
                                                    StringRef fileName,
                                                    ArrayRef<Seam> seams,
                                                    ArrayRef<InputShape> shapes,
                                                    MLIRContext *context) {
  Location loc = FileLineColLoc::get(context, fileName, 0, 0);
  FailureOr<TFLiteShapes> inferred =
      inferTFLiteShapes(file, fileName, context, shapes);
  if (failed(inferred))
    return failure();
  const tflite::Model &model = *cantFail(tflite::readModel(file));
  const tflite::SubGraph &graph = getGraph(model);
  auto operators = toVector<const tflite::Operator *>(graph.operators());
  std::multimap<std::pair<std::string, std::vector<std::string>>, int64_t>
      unmatched;
  for (auto [index, op] : llvm::enumerate(operators))
    if (auto code = llvm::expectedToOptional(getOperatorCode(model, *op)))
      unmatched.insert({{getOperatorName(**code), getTensorNames(model, *op)},
                        int64_t(index)});

  tflite::Excerpt excerpt{.inputs = toVector<int32_t>(graph.inputs()),
                          .outputs = toVector<int32_t>(graph.outputs()),
                          .shapes = inferred->changed};
  std::set<int64_t> removed;
  for (const Seam &seam : seams) {
    auto [match, end] = unmatched.equal_range({seam.name, seam.tensorNames});
    const tflite::Operator *op =
        match == end ? nullptr : operators[match->second];
    if (!op || !appendPorts(seam.operands, op->inputs(), excerpt.outputs) ||
        !appendPorts(seam.results, op->outputs(), excerpt.inputs))
      return emitError(loc) << "the model has no " << seam.name << " '"
                            << llvm::join(seam.tensorNames, "', '")
                            << "' like the compiled file's operator "
                            << seam.index << ", so the two cannot be compared";
    for (const Seam::Port &result : seam.results)
      if (result.touchesNpu &&
          inferred->unknown.contains(op->outputs()->Get(result.position)))
        return emitError(loc)
               << "the shape of tensor '" << result.info.name
               << "' is known only at run time, but the compiled file gives it "
                  "to the NPU as "
               << formatType(result.info.type, result.info.shape);
    if (seam.obstacle)
      removed.insert(match->second);
    unmatched.erase(match);
  }
  // The inputs keep the shapes that they have now.
  for (int32_t input : excerpt.inputs)
    if (auto info = llvm::expectedToOptional(getTensorInfo(model, input)))
      excerpt.shapes.try_emplace(input, info->shape);
  excerpt.operators = findAncestors(operators, excerpt.outputs, removed);
  llvm::Expected<std::vector<uint8_t>> opened = extractModel(file, excerpt);
  if (!opened)
    return emitError(loc) << toString(opened.takeError());
  return std::move(*opened);
}
