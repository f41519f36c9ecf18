//===- Import.cpp - A TFLite model as a function --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "../CutFlags.h"
#include "../EntryFlag.h"
#include "Callees.h"
#include "CpuOperators.h"
#include "FallbackRecorder.h"
#include "FloatChains.h"
#include "MissingOperators.h"
#include "Operators.h"
#include "Spectra.h"
#include "Subgraphs.h"
#include "Variables.h"
#include "carina/Dialect/Model/Entries.h"
#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Formats/PackageOperator.h"
#include "carina/Import/TFLite.h"
#include "carina/Support/InputLimits.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Expected;

namespace {
class ModelImporter {
public:
  ModelImporter(ArrayRef<uint8_t> file, const Model &model, ModuleOp module,
                const ImportOptions &options, const Sharing &sharing)
      : file(file), model(model), subgraph(*model.subgraphs()->Get(0)),
        options(options), sharing(sharing), fileLoc(module.getLoc()),
        budget(file.size()), builder(fileLoc, module.getBodyRegion()),
        graph(file, model, builder), cpu(file, model, graph, builder, fileLoc),
        recorder(file, model, graph) {
    builder.setListener(&budget);
  }

  LogicalResult import();

private:
  LogicalResult importInputs();
  LogicalResult keep(int64_t index, StringRef reason);
  bool isIgnored(int64_t index) const;
  LogicalResult importControl(int64_t index);
  LogicalResult importOrKeep(int64_t index);
  LogicalResult importOperators();
  LogicalResult importOutputs();
  void addStates(SmallVectorImpl<Value> &results);
  void removeLeftovers();

  ArrayRef<uint8_t> file;
  const Model &model;
  const SubGraph &subgraph;
  const ImportOptions &options;
  const Sharing &sharing;
  Location fileLoc;
  Budget budget;
  TosaBuilder builder;
  Graph graph;
  CpuOperators cpu;
  FallbackRecorder recorder;
  MissingOperators missing{fileLoc};
  InferredShapes shapes;
  func::FuncOp function;
  /// The signature is set once, at the end: the context keeps every version.
  SmallVector<DictionaryAttr> argumentAttrs, resultAttrs;
};
} // namespace

static void warnOfOtherSubgraphs(const Model &model, Location loc) {
  bool areKept = false;
  for (const Operator *op : getOperators(*model.subgraphs()->Get(0)))
    areKept |= mayCallSubgraphs(
        findBuiltinOperator(model, *op).value_or(BuiltinOperator::CUSTOM));
  if (int64_t others = getSize(model.subgraphs()) - 1; others && !areKept)
    emitWarning(loc) << "the model has " << others
                     << " more subgraph(s), which no signature names and no "
                        "operator calls; they are left out";
}

LogicalResult ModelImporter::importInputs() {
  for (auto [position, index] :
       llvm::enumerate(toVector<int64_t>(subgraph.inputs()))) {
    auto emitInputError = [&, position = position] {
      return emitError(fileLoc) << "input " << position << ": ";
    };
    Expected<GraphTensor &> tensor = graph.getTensor(index);
    if (!tensor)
      return emitInputError() << toString(tensor.takeError());
    if (tensor->isConstant() || tensor->value)
      return emitInputError() << "tensor " << tensor->label
                              << " is a constant or an earlier input";
    tensor->value = function.front().addArgument(
        graph.getType(*tensor),
        NameLoc::get(builder.getStringAttr(tensor->name)));
    argumentAttrs.push_back(getInterfaceAttrs(builder.getContext(), *tensor));
  }
  return success();
}

/// The states are already arguments of the body, but not of the function.
void ModelImporter::addStates(SmallVectorImpl<Value> &results) {
  for (const State &state : graph.getStates())
    results.push_back(state.value);
  for (const State &state : graph.getStates()) {
    NamedAttrList attrs = getInterfaceAttrs(builder.getContext(), state.info);
    attrs.set(kStateAttrName, builder.getUnitAttr());
    if (!state.variable.empty())
      attrs.set(kVariableAttrName, builder.getStringAttr(state.variable));
    argumentAttrs.push_back(attrs.getDictionary(builder.getContext()));
    resultAttrs.push_back(argumentAttrs.back());
  }
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(resultAttrs);
}

/// Every uint8 result is turned back into one, but most are only read signed.
void ModelImporter::removeLeftovers() {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front()))) {
    bool isSuperseded = graph.superseded.erase(&op);
    if (!op.use_empty() ||
        !(isSuperseded || isa<tosa::ConstOp>(op) || findSignedForm(&op)))
      continue;
    for (Value operand : op.getOperands())
      if (isSuperseded && !operand.getDefiningOp<tosa::CustomOp>())
        graph.superseded.insert(operand.getDefiningOp());
    op.erase();
  }
}

LogicalResult ModelImporter::keep(int64_t index, StringRef reason) {
  if (shapes.isMisfit[index])
    return emitError(fileLoc)
           << describeOperator(model, index) << ": " << kMisfitReason;
  return cpu.keep(index, reason);
}

bool ModelImporter::isIgnored(int64_t index) const {
  auto code = llvm::expectedToOptional(
      getOperatorCode(model, *subgraph.operators()->Get(index)));
  return code && !options.ignored.empty() &&
         llvm::is_contained(options.ignored, getOperatorName(**code));
}

LogicalResult ModelImporter::importControl(int64_t index) {
  CalleeImporter callees(file, model, graph,
                         function->getParentOfType<ModuleOp>(), options,
                         sharing);
  Expected<ControlOperator> control = callees.import(index);
  std::string reason = describeOperator(model, index) + ": ";
  if (!control) {
    reason += toString(control.takeError());
    if (options.keepsUnsupported)
      return keep(index, reason);
    return emitError(fileLoc) << reason;
  }
  FailureOr<tosa::CustomOp> custom =
      cpu.keep(index, reason + "the CPU decides which of its subgraphs runs");
  if (succeeded(custom))
    callees.attach(index, std::move(*control), *custom);
  return custom;
}

LogicalResult ModelImporter::importOrKeep(int64_t index) {
  if (isIgnored(index))
    return keep(index,
                describeOperator(model, index) + ": --ignore-ops names it");

  if (CalleeImporter::takes(model, *subgraph.operators()->Get(index)))
    return importControl(index);

  std::optional<std::string> limit;
  {
    ScopedDiagnosticHandler handler(builder.getContext(),
                                    [&](Diagnostic &diagnostic) {
                                      if (graph.hasHitLimit)
                                        limit = diagnostic.str();
                                      return success(limit.has_value());
                                    });
    if (succeeded(importOperator(model, index, graph, builder, fileLoc)))
      return success();
  }
  if (limit && !options.keepsUnsupported)
    missing.add(*limit);
  return limit ? keep(index, *limit) : failure();
}

LogicalResult ModelImporter::importOperators() {
  auto isExcluded = [&](int64_t index) { return isIgnored(index); };
  llvm::BitVector isAbsorbed = tabulateFloatChains(model, graph, isExcluded);
  Variables variables(model, graph, builder, isExcluded, sharing);
  Spectra spectra(model, graph, builder, isExcluded);
  for (int64_t index = 0; index < getSize(subgraph.operators()); ++index) {
    builder.setLoc(getOperatorLoc(builder.getContext(), model, index));
    if (!shapes.isFolded[index] && !isAbsorbed[index] &&
        !variables.import(index) && !spectra.import(index) &&
        failed(importOrKeep(index)))
      return failure();
    recorder.endOperator(function.front());
    if (llvm::Error error = budget.check())
      return emitError(fileLoc) << describeOperator(model, index) << ": "
                                << toString(std::move(error));
  }
  recorder.endOperators();
  return success();
}

LogicalResult ModelImporter::importOutputs() {
  if (getSize(subgraph.outputs()) == 0)
    return emitError(fileLoc) << "the model has no outputs";
  builder.setLoc(fileLoc);
  SmallVector<Value> results;
  for (auto [position, index] :
       llvm::enumerate(toVector<int64_t>(subgraph.outputs()))) {
    Expected<GraphTensor &> tensor = graph.getTensor(index);
    if (!tensor)
      return emitError(fileLoc)
             << "output " << position << ": " << toString(tensor.takeError());
    if (!tensor->isConstant() && !tensor->value)
      return emitError(fileLoc) << "output " << position
                                << ": nothing writes tensor " << tensor->label;
    NamedAttrList attrs = getInterfaceAttrs(builder.getContext(), *tensor);
    if (tensor->hasUnknownShape)
      attrs.set(kSeenTypeAttrName, TypeAttr::get(graph.getType(*tensor)));
    results.push_back(tensor->hasUnknownShape
                          ? tensor->value
                          : graph.getValue(*tensor, tensor->shape));
    resultAttrs.push_back(attrs.getDictionary(builder.getContext()));
  }
  addStates(results);
  func::ReturnOp::create(builder, results);
  removeLeftovers();
  return success();
}

LogicalResult ModelImporter::import() {
  if (isCompiled(model))
    return emitError(fileLoc) << "the model is already compiled for an Ethos-U "
                                 "NPU; use the model that it was made from";
  for (const auto *code :
       toVector<const OperatorCode *>(model.operator_codes()))
    if (getOperatorName(*code) == clpkg::kOperatorName)
      return emitError(fileLoc)
             << "the model is already compiled for the delegate, and runs only "
                "in LiteRT; use the model that it was made from";
  if (int64_t count = getSize(subgraph.operators());
      count > kMaxTFLiteOperators)
    return emitError(fileLoc)
           << "the model has " << count << " operators, but at most "
           << kMaxTFLiteOperators << " are allowed";
  if (llvm::Error error = checkSurroundings(file, model))
    return emitError(fileLoc) << toString(std::move(error));
  warnOfOtherSubgraphs(model, fileLoc);
  FailureOr<InferredShapes> inferred =
      inferShapes(model, graph, options.inputShapes, fileLoc);
  if (failed(inferred))
    return failure();
  shapes = std::move(*inferred);
  function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  if (StringRef key = getSignatureKey(model); !key.empty())
    function->setAttr(kSignatureAttrName, builder.getStringAttr(key));
  builder.setInsertionPointToStart(function.addEntryBlock());

  if (failed(importInputs()) || failed(missing.report(importOperators())) ||
      failed(importOutputs()))
    return failure();
  if (options.recordsFallback)
    recorder.attachTo(function, shapes);
  Excerpt kept = cpu.getExcerpt();
  kept.shapes = shapes.changed;
  return attachSource(function, file, model, std::move(kept));
}

OwningOpRef<ModuleOp> tflite::importFirstSubgraph(ArrayRef<uint8_t> file,
                                                  StringRef fileName,
                                                  MLIRContext *context,
                                                  const ImportOptions &options,
                                                  const Sharing &sharing) {
  context->loadDialect<CarinaDialect, func::FuncDialect, tosa::TosaDialect>();
  Location fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  Expected<const Model *> model = readModel(file);
  if (!model) {
    emitError(fileLoc) << toString(model.takeError());
    return nullptr;
  }
  FailureOr<std::vector<uint8_t>> flat =
      flattenTFLite(file, fileName, context, options);
  if (failed(flat))
    return nullptr;
  ImportOptions rest = options;
  if (!flat->empty()) {
    file = *flat;
    *model = GetModel(file.data());
    rest.inputShapes.clear();
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  if (failed(ModelImporter(file, **model, *module, rest, sharing).import()) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

llvm::Error carina::parseOperatorNames(StringRef list,
                                       std::vector<std::string> &names) {
  for (StringRef word : llvm::split(list, ',')) {
    std::string name = word.trim().upper();
    if (name.empty())
      continue;
    if (llvm::none_of(EnumValuesBuiltinOperator(), [&](BuiltinOperator code) {
          return name == EnumNameBuiltinOperator(code);
        }))
      return makeError("--ignore-ops names '{0}', which is no TFLite operator",
                       word);
    names.push_back(name);
  }
  return llvm::Error::success();
}

void carina::registerImportTFLiteTranslation() {
  getEntryFlag();
  getCutFlags();
  static llvm::cl::opt<bool> keepsUnsupported(
      "keep-unsupported",
      llvm::cl::desc("Import unsupported TFLite operators as tosa.custom"));
  static llvm::cl::opt<std::string> ignored(
      "ignore-ops", llvm::cl::value_desc("OP,..."),
      llvm::cl::desc("TFLite operators to leave to the CPU"));
  TranslateToMLIRRegistration(
      "import-tflite", "Import a TFLite model as TOSA",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        ImportOptions options{.keepsUnsupported = keepsUnsupported,
                              .recordsFallback = true};
        options.entry = getEntryFlag();
        options.cut = getCutFlags();
        if (llvm::Error error = parseOperatorNames(ignored, options.ignored)) {
          emitError(UnknownLoc::get(context)) << toString(std::move(error));
          return nullptr;
        }
        return importTFLite(llvm::arrayRefFromStringRef(file.getBuffer()),
                            file.getBufferIdentifier(), context, options);
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
