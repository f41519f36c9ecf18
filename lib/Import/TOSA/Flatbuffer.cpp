//===- Flatbuffer.cpp - A TOSA flatbuffer as a function -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The operators of a file refer to tensors by name, and may come in any order.
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "Steps.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Formats/TosaFile.h"
#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Builders.h"

using namespace carina;
using namespace mlir;
using llvm::Error;
using llvm::Expected;
using tosafile::getElements;
using tosafile::getText;

namespace {
/// What a name in the file stands for: a tensor or a shape.
struct Entry {
  const tosafile::Tensor *tensor = nullptr;
  const tosafile::Shape *shape = nullptr;
  std::optional<size_t> producer;
  Value value;

  bool isVariable() const { return tensor && tensor->variable(); }
};

class BlockImporter {
public:
  BlockImporter(ArrayRef<uint8_t> file, const tosafile::Block &block,
                ModuleOp module)
      : file(file), block(block), operators(getElements(block.operators())),
        fileLoc(module.getLoc()), builder(module.getBodyRegion()) {}
  /// For a graph of one of the operators of `outer`.
  BlockImporter(BlockImporter &outer, const tosafile::Block &block)
      : file(outer.file), block(block),
        operators(getElements(block.operators())), fileLoc(outer.fileLoc),
        builder(outer.builder.getContext()), outer(&outer),
        depth(outer.depth + 1), taken(outer.taken) {}

  LogicalResult import();

private:
  Location getLoc(StringRef name) {
    return NameLoc::get(builder.getStringAttr(name), fileLoc);
  }
  Location getLoc(const tosafile::Operator &op, StringRef output);
  InFlightDiagnostic emitOperatorError(size_t index);

  Expected<Type> getType(StringRef name);
  Expected<ElementsAttr> getData(StringRef name);
  Expected<Value> getValue(StringRef name);

  LogicalResult indexNames();
  Error addInputs(Block &body);
  Error importInputs();
  Error importVariables();
  LogicalResult importOperators();
  Error importOperator(const tosafile::Operator &op);
  Error importOutputs();
  Error importGraphs(const tosafile::Operator &op, OperationState &state);
  Error importRegion(Region &region);

  ArrayRef<uint8_t> file;
  const tosafile::Block &block;
  std::vector<const tosafile::Operator *> operators;
  Location fileLoc;
  OpBuilder builder;
  func::FuncOp function;
  llvm::StringMap<Entry> entries;
  SmallVector<StringRef> variables;
  BlockImporter *outer = nullptr;
  int64_t depth = 0;
  /// The graphs that have been imported. Each serves one operator, so that a
  /// file cannot stand for more than it holds.
  std::shared_ptr<DenseSet<const tosafile::Block *>> taken =
      std::make_shared<DenseSet<const tosafile::Block *>>();
};
} // namespace

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

Expected<Type> BlockImporter::getType(StringRef name) {
  const Entry &entry = entries[name];
  if (entry.shape && entry.shape->rank() <= 2 * kMaxTensorRank)
    return tosa::shapeType::get(builder.getContext(), entry.shape->rank());
  if (!entry.tensor)
    return makeError("there is no tensor or valid shape named '{0}'", name);

  tosafile::DType stored = entry.tensor->type();
  Type element = tosafile::convertType(builder.getContext(), stored);
  if (!element)
    return makeError("tensor '{0}' has the unsupported element type {1} ({2})",
                     name, EnumNameDType(stored), uint32_t(stored));
  if (entry.tensor->is_unranked())
    return UnrankedTensorType::get(element);

  SmallVector<int64_t> shape;
  int64_t count = 1;
  std::vector<int32_t> sizes = getElements(entry.tensor->shape());
  for (int64_t size : sizes) {
    count *= size == -1 ? 1 : size;
    if (count <= 0 || count > kMaxTensorBytes ||
        std::ssize(sizes) > kMaxTensorRank)
      return makeError("tensor '{0}' has the shape [{1}], which is empty, "
                       "negative or too large",
                       name, llvm::iterator_range(sizes));
    shape.push_back(size == -1 ? ShapedType::kDynamic : size);
  }
  return RankedTensorType::get(shape, element);
}

Expected<ElementsAttr> BlockImporter::getData(StringRef name) {
  Expected<Type> type = getType(name);
  if (!type)
    return type.takeError();
  auto decode = [&]() -> Expected<ElementsAttr> {
    const Entry &entry = entries[name];
    if (auto shape = dyn_cast<tosa::shapeType>(*type))
      return tosafile::convertData(
          RankedTensorType::get(shape.getRank(), builder.getIndexType()),
          getElements(entry.shape->data()));
    Expected<ArrayRef<uint8_t>> bytes = tosafile::getData(file, *entry.tensor);
    if (!bytes)
      return bytes.takeError();
    if (!cast<ShapedType>(*type).hasStaticShape())
      return makeError("its shape is dynamic");
    return tosafile::convertData(cast<ShapedType>(*type), *bytes);
  };
  Expected<ElementsAttr> data = decode();
  if (!data)
    return makeError("no operator computes '{0}', and it is no constant: {1}",
                     name, toString(data.takeError()));
  return data;
}

Expected<Value> BlockImporter::getValue(StringRef name) {
  if (entries[name].isVariable()) {
    Expected<Type> type = getType(name);
    if (!type)
      return type.takeError();
    return tosa::VariableReadOp::create(builder, getLoc(name), *type, name);
  }
  // Early drafts let a graph read the tensors of those around it.
  if (outer && !entries[name].tensor && !entries[name].shape)
    return outer->getValue(name);
  Value &value = entries[name].value;
  if (value)
    return value;
  Expected<ElementsAttr> data = getData(name);
  if (!data)
    return data.takeError();
  if (data->getElementType().isIndex())
    value = tosa::ConstShapeOp::create(builder, getLoc(name),
                                       cantFail(getType(name)),
                                       cast<DenseIntElementsAttr>(*data));
  else
    value =
        tosa::ConstOp::create(builder, getLoc(name), data->getType(), *data);
  return value;
}

//===----------------------------------------------------------------------===//
// Operators
//===----------------------------------------------------------------------===//

/// Whether `op` only declares what its tensor says anyway.
static bool isDeclaration(const tosafile::Operator &op) {
  return llvm::is_contained(
      {tosafile::Op::CONST, tosafile::Op::CONST_SHAPE, tosafile::Op::VARIABLE},
      op.op());
}

static Error checkSupported(tosafile::Op op) {
  if (op >= tosafile::Op::DIM && op <= tosafile::Op::DIV_FLOOR_SHAPE)
    return Error::success();
  if (op == tosafile::Op::CUSTOM)
    return makeError("custom operators are not supported");
  if (op == tosafile::Op::UNKNOWN || op > tosafile::Op::CONST_SHAPE)
    return makeError("operator code {0} is not in TOSA 1.0", uint32_t(op));
  return Error::success();
}

/// Arm's serialiser numbers the tensors, and keeps MLIR's location beside them.
Location BlockImporter::getLoc(const tosafile::Operator &op, StringRef output) {
  constexpr size_t kMaxLocationBytes = 4096;
  StringRef stem = output.rtrim("0123456789");
  if (stem != "layer_" && stem != "TosaOutput_")
    return getLoc(output);
  StringRef text = op.location() ? getText(op.location()->text()) : "";
  if (text.starts_with("loc(") && text.size() <= kMaxLocationBytes &&

      !errorToBool(checkNesting(text))) {
    ErrorCatcher silence(builder.getContext());
    if (auto source = dyn_cast_if_present<LocationAttr>(
            parseAttribute(text, builder.getContext()));
        source && (source.findInstanceOf<NameLoc>() || text.contains(".py\":")))
      return source;
  }
  return getLoc(
      (StringRef(EnumNameOp(op.op())).lower() + " '" + output + "'").str());
}

InFlightDiagnostic BlockImporter::emitOperatorError(size_t index) {
  const tosafile::Operator &op = *operators[index];
  auto outputs = getElements(op.outputs());
  return emitError(fileLoc)
         << "operator " << index << " (" << EnumNameOp(op.op()) << " '"
         << (outputs.empty() ? "" : getText(outputs.front())) << "'): ";
}

LogicalResult BlockImporter::indexNames() {
  for (const tosafile::Tensor *tensor : getElements(block.tensors())) {
    Entry &entry = entries[getText(tensor->name())];
    if (!entry.tensor && tensor->variable())
      variables.push_back(getText(tensor->name()));
    if (!entry.tensor)
      entry.tensor = tensor;
  }
  for (const tosafile::Shape *shape : getElements(block.shapes()))
    entries[getText(shape->name())].shape = shape;

  for (auto [index, op] : llvm::enumerate(operators)) {
    if (Error error = checkSupported(op->op()))
      return emitOperatorError(index) << toString(std::move(error));
    for (const flatbuffers::String *name : getElements(op->outputs())) {
      Entry &entry = entries[getText(name)];
      if (entry.isVariable() || isDeclaration(*op))
        continue;
      if (entry.producer)
        return emitOperatorError(index)
               << "operator " << *entry.producer << " writes '" << getText(name)
               << "' as well";
      entry.producer = index;
    }
  }
  return success();
}

Error BlockImporter::importOperator(const tosafile::Operator &op) {
  auto outputs = getElements(op.outputs());
  if (outputs.empty())
    return makeError("it has no output");
  bool movesVariable = op.op() == tosafile::Op::VARIABLE_READ ||
                       op.op() == tosafile::Op::VARIABLE_WRITE;
  OperationState state(
      getLoc(op, getText(outputs.front())),
      "tosa." +
          StringRef(movesVariable ? "identity" : EnumNameOp(op.op())).lower());
  for (const flatbuffers::String *name : getElements(op.inputs())) {
    Expected<Value> value = getValue(getText(name));
    if (!value)
      return value.takeError();
    state.addOperands(*value);
  }
  for (const flatbuffers::String *name : outputs) {
    Expected<Type> type = getType(getText(name));
    if (!type)
      return type.takeError();
    if (!isa<TensorType>(*type) && op.op() < tosafile::Op::DIM)
      return makeError("its output '{0}' is a shape", getText(name));
    state.addTypes(*type);
  }
  convertAttributes(op, state);
  if (Error error = importGraphs(op, state))
    return error;
  for (auto [name, result] :
       llvm::zip_equal(outputs, builder.create(state)->getResults()))
    if (Entry &entry = entries[getText(name)]; entry.isVariable())
      tosa::VariableWriteOp::create(builder, state.location, getText(name),
                                    result);
    else
      entry.value = result;
  return Error::success();
}

Error BlockImporter::importGraphs(const tosafile::Operator &op,
                                  OperationState &state) {
  SmallVector<const flatbuffers::String *> names;
  if (const tosafile::Branches *branches = op.attribute_as_COND_IF())
    names = {branches->then_graph(), branches->else_graph()};
  if (const tosafile::Loop *loop = op.attribute_as_WHILE_LOOP())
    names = {loop->cond_graph(), loop->body_graph()};
  for (const flatbuffers::String *name : names) {
    Expected<const tosafile::Block *> graph =
        tosafile::findBlock(file, getText(name));
    if (!graph)
      return graph.takeError();
    if (depth >= kMaxNesting || *graph == &block ||
        !taken->insert(*graph).second)
      return makeError("graph '{0}' is used twice, or nested too deeply",
                       getText(name));
    if (Error error =
            BlockImporter(*this, **graph).importRegion(*state.addRegion()))
      return error;
  }
  return Error::success();
}

Error BlockImporter::importRegion(Region &region) {
  // The caller's message says where this graph is used.
  ErrorCatcher catcher(builder.getContext());
  Block *body = builder.createBlock(&region);
  if (failed(indexNames()))
    return llvm::createStringError(catcher.getMessage());
  if (Error error = addInputs(*body))
    return error;
  if (failed(importOperators()))
    return llvm::createStringError(catcher.getMessage());
  SmallVector<Value> results;
  for (const flatbuffers::String *name : getElements(block.outputs()))
    if (Error error = getValue(getText(name)).moveInto(results.emplace_back()))
      return error;
  tosa::YieldOp::create(builder, fileLoc, results);
  return Error::success();
}

/// Keeps the file's order, which says when variables change, except that an
/// operator's producers are moved before it.
LogicalResult BlockImporter::importOperators() {
  enum State : uint8_t { New, Waiting, Done };
  std::vector<State> states(operators.size(), New);
  auto stack = llvm::to_vector(llvm::reverse(llvm::seq(operators.size())));
  while (!stack.empty()) {
    size_t index = stack.back();
    const tosafile::Operator &op = *operators[index];
    if (states[index] == New && !isDeclaration(op)) {
      states[index] = Waiting;
      for (const flatbuffers::String *name : getElements(op.inputs())) {
        std::optional<size_t> producer = entries[getText(name)].producer;
        if (producer && states[*producer] == Waiting)
          return emitOperatorError(index) << "its input '" << getText(name)
                                          << "' depends on its own output";
        if (producer)
          stack.push_back(*producer);
      }
      continue;
    }
    stack.pop_back();
    if (std::exchange(states[index], Done) == Waiting)
      if (Error error = importOperator(op))
        return emitOperatorError(index) << toString(std::move(error));
  }
  return success();
}

//===----------------------------------------------------------------------===//
// The interface
//===----------------------------------------------------------------------===//

static DictionaryAttr getNameAttrs(MLIRContext *context, StringRef name) {
  return getInterfaceAttrs(context, TensorInfo{.name = name.str()});
}

Error BlockImporter::addInputs(Block &body) {
  for (const flatbuffers::String *stored : getElements(block.inputs())) {
    StringRef name = getText(stored);
    Expected<Type> type = getType(name);
    if (!type)
      return type.takeError();
    Entry &entry = entries[name];
    if (entry.value || entry.producer || entry.shape || entry.isVariable())
      return makeError("input '{0}' is a shape, a variable, an operator's "
                       "output or an earlier input",
                       name);
    entry.value = body.addArgument(*type, getLoc(name));
  }
  return Error::success();
}

Error BlockImporter::importInputs() {
  if (Error error = addInputs(function.front()))
    return error;
  SmallVector<DictionaryAttr> attrs;
  for (const flatbuffers::String *name : getElements(block.inputs()))
    attrs.push_back(getNameAttrs(builder.getContext(), getText(name)));
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  function.setAllArgAttrs(attrs);
  return Error::success();
}

Error BlockImporter::importVariables() {
  for (StringRef name : variables) {
    Expected<Type> type = getType(name);
    if (!type)
      return type.takeError();
    auto tensor = dyn_cast<RankedTensorType>(*type);
    if (!tensor || !tensor.hasStaticShape())
      return makeError("variable '{0}' has no static shape", name);
    ElementsAttr initial;
    if (const tosafile::Tensor &stored = *entries[name].tensor;
        stored.size() || (stored.data() && stored.data()->size()))
      if (Error error = getData(name).moveInto(initial))
        return error;

    OpBuilder before(function);
    tosa::VariableOp::create(before, getLoc(name), name,
                             before.getIndexTensorAttr(tensor.getShape()),
                             tensor.getElementType(), initial);
  }
  return Error::success();
}

Error BlockImporter::importOutputs() {
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> attrs;
  for (const flatbuffers::String *name : getElements(block.outputs())) {
    if (Error error = getValue(getText(name)).moveInto(results.emplace_back()))
      return error;
    attrs.push_back(getNameAttrs(builder.getContext(), getText(name)));
  }
  if (results.empty())
    return makeError("the graph has no outputs");
  func::ReturnOp::create(builder, fileLoc, results);
  function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                           ValueRange(results).getTypes()));
  function.setAllResultAttrs(attrs);
  return Error::success();
}

LogicalResult BlockImporter::import() {
  auto report = [&](Error error) -> LogicalResult {
    if (error)
      return emitError(fileLoc) << toString(std::move(error));
    return success();
  };
  function = func::FuncOp::create(builder, fileLoc, "main",
                                  builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  return failure(failed(report(checkOperationCount(std::ssize(operators)))) ||
                 failed(indexNames()) || failed(report(importInputs())) ||
                 failed(report(importVariables())) ||
                 failed(importOperators()) || failed(report(importOutputs())));
}

OwningOpRef<ModuleOp> tosafile::readFlatbuffer(ArrayRef<uint8_t> file,
                                               Location fileLoc) {
  Expected<const Block *> block = readMainBlock(file);
  if (!block) {
    emitError(fileLoc) << toString(block.takeError());
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  if (failed(BlockImporter(file, **block, *module).import()) ||
      failed(checkLimits(*module, file.size())) ||
      failed(verifyForeign(*module)))
    return nullptr;
  return module;
}
