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

/// For each input of `op`. It is empty unless that is a constant.
static std::vector<ArrayRef<uint8_t>> getData(ArrayRef<uint8_t> file,
                                              const tflite::Model &model,
                                              const tflite::Operator &op) {
  const auto *tensors = getGraph(model).tensors();
  std::vector<ArrayRef<uint8_t>> data(tflite::getSize(op.inputs()));
  for (auto [index, bytes] :
       llvm::zip_equal(toVector<int32_t>(op.inputs()), data))
    if (index >= 0 && index < tflite::getSize(tensors))
      bytes = llvm::expectedToOptional(
                  getBufferData(file, model, tensors->Get(index)->buffer()))
                  .value_or(ArrayRef<uint8_t>());
  return data;
}

static std::vector<llvm::hash_code>
getTraits(const tflite::Model &model, const tflite::Operator &op,
          const std::map<int32_t, std::vector<int64_t>> &shapes = {}) {
  std::vector<llvm::hash_code> traits;
  for (const auto *list : {op.inputs(), op.outputs()}) {
    for (int32_t index : toVector<int32_t>(list)) {
      TensorInfo info = llvm::expectedToOptional(getTensorInfo(model, index))
                            .value_or(TensorInfo());
      traits.push_back(llvm::hash_combine(
          info.type,
          ArrayRef(shapes.contains(index) ? shapes.at(index) : info.shape),
          ArrayRef(info.zeroPoints),
          info.scales.empty() ? 0
                              : llvm::bit_cast<uint32_t>(info.scales.front())));
    }
  }
  return traits;
}

static bool touchesNpu(const CompiledFile &file, size_t tensor,
                       bool isOperand) {
  return llvm::any_of(file.operators, [&](const FileOperator &op) {
    return op.program &&
           llvm::is_contained(isOperand ? op.outputs : op.inputs, tensor);
  });
}

/// The arrays among `indices`, of which `listed` has those that are computed.
/// Operands come with their `data`.
static std::vector<Seam::Port> findPorts(const CompiledFile &file,
                                         const tflite::Model &model,
                                         ArrayRef<int32_t> indices,
                                         ArrayRef<size_t> listed,
                                         ArrayRef<ArrayRef<uint8_t>> data) {
  bool areOperands = !data.empty();
  std::vector<Seam::Port> ports;
  for (auto [position, index] : llvm::enumerate(indices)) {
    auto info = llvm::expectedToOptional(getTensorInfo(model, index));
    if (!info || getByteSize(*info) == 0)
      continue;
    Seam::Port port{position, *info};
    const auto *slot = llvm::find_if(listed, [&, index = index](size_t tensor) {
      return file.tensors[tensor].sourceIndex == index;
    });
    if (slot != listed.end()) {
      port.slot = slot - listed.begin();
      port.touchesNpu = touchesNpu(file, *slot, areOperands);
    } else if (areOperands &&
               std::ssize(data[position]) == getByteSize(*info)) {
      port.constant = data[position];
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
  seam.data = getData(file.source, source, original);
  seam.traits = getTraits(source, original);
  seam.operands = findPorts(file, source, toVector<int32_t>(original.inputs()),
                            op.inputs, seam.data);
  if (seam.obstacle)
    seam.results =
        findPorts(file, source, toVector<int32_t>(original.outputs()),
                  op.outputs, /*data=*/{});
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

template <typename T>
static int64_t countEqual(const std::vector<T> &lhs,
                          const std::vector<T> &rhs) {
  return llvm::count_if(llvm::zip(lhs, rhs), [](const auto &pair) {
    return std::get<0>(pair) == std::get<1>(pair);
  });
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

/// By their kinds and the names of their tensors.
using OperatorIndex =
    std::multimap<std::pair<std::string, std::vector<std::string>>, int64_t>;

static OperatorIndex indexOperators(const tflite::Model &model) {
  OperatorIndex operators;
  for (auto [index, op] : llvm::enumerate(
           toVector<const tflite::Operator *>(getGraph(model).operators())))
    if (auto code = llvm::expectedToOptional(getOperatorCode(model, *op)))
      operators.insert({{getOperatorName(**code), getTensorNames(model, *op)},
                        int64_t(index)});
  return operators;
}

/// As `flattenTFLite`, unless the compiled file has kept a loop that this
/// would unroll.
static FailureOr<std::vector<uint8_t>>
flattenAround(ArrayRef<Seam> seams, ArrayRef<uint8_t> file, StringRef fileName,
              MLIRContext *context, ImportOptions options) {
  FailureOr<std::vector<uint8_t>> flat =
      flattenTFLite(file, fileName, context, options);
  if (failed(flat) || flat->empty())
    return flat;
  OperatorIndex operators = indexOperators(*tflite::GetModel(flat->data()));
  for (const Seam &seam : seams)
    if (!operators.contains({seam.name, seam.tensorNames}))
      options.ignored.push_back(seam.name);
  return options.ignored.empty()
             ? flat
             : flattenTFLite(file, fileName, context, options);
}

FailureOr<std::vector<uint8_t>> carina::openAtSeams(ArrayRef<uint8_t> file,
                                                    StringRef fileName,
                                                    ArrayRef<Seam> seams,
                                                    ArrayRef<InputShape> shapes,
                                                    MLIRContext *context) {
  Location loc = FileLineColLoc::get(context, fileName, 0, 0);
  FailureOr<std::vector<uint8_t>> flat =
      flattenAround(seams, file, fileName, context, {shapes});
  if (failed(flat))
    return failure();
  if (!flat->empty()) {
    file = *flat;
    shapes = {};
  }
  FailureOr<TFLiteShapes> inferred =
      inferTFLiteShapes(file, fileName, context, shapes);
  if (failed(inferred))
    return failure();
  const tflite::Model &model = *cantFail(tflite::readModel(file));
  const tflite::SubGraph &graph = getGraph(model);
  auto operators = toVector<const tflite::Operator *>(graph.operators());
  OperatorIndex unmatched = indexOperators(model);

  tflite::Excerpt excerpt{.inputs = toVector<int32_t>(graph.inputs()),
                          .outputs = toVector<int32_t>(graph.outputs()),
                          .shapes = inferred->changed};
  std::set<int64_t> removed;
  for (const Seam &seam : seams) {
    auto [first, end] = unmatched.equal_range({seam.name, seam.tensorNames});
    auto countAlike = [&](const auto &candidate) {
      const tflite::Operator &op = *operators[candidate.second];
      return countEqual(seam.data, getData(file, model, op)) +
             countEqual(seam.traits, getTraits(model, op, inferred->changed));
    };
    auto match = std::ranges::max_element(first, end, {}, countAlike);
    const tflite::Operator *op =
        match == end ? nullptr : operators[match->second];
    if (!op || !appendPorts(seam.operands, op->inputs(), excerpt.outputs) ||
        !appendPorts(seam.results, op->outputs(), excerpt.inputs))
      return emitError(loc) << "the model has no " << seam.name << " '"
                            << llvm::join(seam.tensorNames, "', '")
                            << "' like the compiled file's operator "
                            << seam.index << ", so the two cannot be compared";
    // Constants that are no plain arrays, such as 4-bit weights, have no port.
    std::vector<ArrayRef<uint8_t>> data = getData(file, model, *op);
    for (auto [position, own] : llvm::enumerate(seam.data))
      if (seam.obstacle && (position >= data.size() || own != data[position]) &&
          !llvm::is_contained(
              llvm::map_range(seam.operands,
                              std::mem_fn(&Seam::Port::position)),
              position))
        return emitError(loc)
               << "input " << position << " of the compiled file's operator "
               << seam.index << " (" << seam.name
               << ") has other data than here";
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
  // The variables that the NPU has kept still need their initial values.
  auto is = [&](int64_t index, tflite::BuiltinOperator wanted) {
    auto code =
        llvm::expectedToOptional(getOperatorCode(model, *operators[index]));
    return code && getBuiltinOperator(**code) == wanted;
  };
  if (llvm::any_of(llvm::seq(std::ssize(operators)), [&](int64_t index) {
        return is(index, tflite::BuiltinOperator::READ_VARIABLE) &&
               !removed.contains(index);
      }))
    std::erase_if(removed, [&](int64_t index) {
      return is(index, tflite::BuiltinOperator::CALL_ONCE);
    });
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
