//===- Import.cpp - A TFLite model as a function --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "CpuOperators.h"
#include "FloatChains.h"
#include "Operators.h"
#include "Variables.h"
#include "carina/Import/ModelInterface.h"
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
                const TFLiteOptions &options)
      : file(file), model(model), subgraph(*model.subgraphs()->Get(0)),
        options(options), fileLoc(module.getLoc()), budget(file.size()),
        builder(fileLoc, module.getBodyRegion()), graph(file, model, builder),
        cpu(file, model, graph, builder, fileLoc) {
    builder.setListener(&budget);
  }

  LogicalResult import();

private:
  LogicalResult importInputs();
  LogicalResult importOrKeep(int64_t index);
  LogicalResult importOperators();
  LogicalResult importOutputs();
  LogicalResult checkDynamicShapes();
  void addStates(SmallVectorImpl<Value> &results);
  void removeUnusedConversions();

  ArrayRef<uint8_t> file;
  const Model &model;
  const SubGraph &subgraph;
  const TFLiteOptions &options;
  Location fileLoc;
  Budget budget;
  TosaBuilder builder;
  Graph graph;
  CpuOperators cpu;
  func::FuncOp function;
  /// The signature is set once, at the end: the context keeps every version.
  SmallVector<DictionaryAttr> argumentAttrs, resultAttrs;
};
} // namespace

static bool isCompiled(const Model &model) {
  return model.operator_codes() &&
         llvm::any_of(*model.operator_codes(), [](const OperatorCode *code) {
           return getOperatorName(*code) == "ethos-u";
         });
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

LogicalResult ModelImporter::checkDynamicShapes() {
  std::string notice;
  for (int64_t index : toVector<int64_t>(subgraph.inputs())) {
    const tflite::Tensor &input = *subgraph.tensors()->Get(index);
    std::vector<int64_t> signature = toVector<int64_t>(input.shape_signature());
    if (!llvm::is_contained(signature, -1))
      continue;
    std::string fact =
        llvm::formatv("input '{0}' has the dynamic shape {1}",
                      toStringRef(input.name()), formatShape(signature));
    if (llvm::is_contained(llvm::drop_begin(signature), -1))
      return emitError(fileLoc) << fact << "; fix it with --input-shape";
    if (notice.empty())
      notice =
          fact + "; using " + formatShape(toVector<int64_t>(input.shape()));
  }
  if (!notice.empty())
    emitRemark(fileLoc) << notice;
  return success();
}

/// The states are already arguments of the body, but not of the function.
void ModelImporter::addStates(SmallVectorImpl<Value> &results) {
  for (const State &state : graph.getStates())
    results.push_back(state.value);
  for (const State &state : graph.getStates()) {
    NamedAttrList attrs = getInterfaceAttrs(builder.getContext(), state.info);
    attrs.set(kStateAttrName, builder.getUnitAttr());
    argumentAttrs.push_back(attrs.getDictionary(builder.getContext()));
    resultAttrs.push_back(argumentAttrs.back());
  }
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(resultAttrs);
}

/// Every uint8 result is turned back into one, but most are only read signed.
void ModelImporter::removeUnusedConversions() {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front()))) {
    auto rescale = dyn_cast<tosa::RescaleOp>(op);
    if (op.use_empty() &&
        (isa<tosa::ConstOp>(op) || (rescale && rescale.getOutputUnsigned())))
      op.erase();
  }
}

LogicalResult ModelImporter::importOrKeep(int64_t index) {
  if (auto given = options.untranslated.find(index);
      given != options.untranslated.end())
    return cpu.keep(index,
                    describeOperator(model, index) + ": " + given->second);
  std::optional<std::string> limit;
  {
    ScopedDiagnosticHandler handler(
        builder.getContext(), [&](Diagnostic &diagnostic) {
          if (options.keepsUnsupported && graph.hasHitLimit)
            limit = diagnostic.str();
          return success(limit.has_value());
        });
    if (succeeded(importOperator(model, index, graph, builder, fileLoc)))
      return success();
  }
  return limit ? cpu.keep(index, *limit) : failure();
}

LogicalResult ModelImporter::importOperators() {
  llvm::BitVector isAbsorbed =
      tabulateFloatChains(model, graph, [&](int64_t index) {
        return options.untranslated.contains(index);
      });
  Variables variables(file, model, graph, builder);
  for (int64_t index = 0; index < getSize(subgraph.operators()); ++index) {
    builder.setLoc(getOperatorLoc(builder.getContext(), model, index));
    if (!isAbsorbed[index] && !variables.import(index) &&
        failed(importOrKeep(index)))
      return failure();
    if (llvm::Error error = budget.check())
      return emitError(fileLoc) << describeOperator(model, index) << ": "
                                << toString(std::move(error));
  }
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
  removeUnusedConversions();
  return success();
}

LogicalResult ModelImporter::import() {
  if (isCompiled(model))
    return emitError(fileLoc) << "the model is already compiled for an Ethos-U "
                                 "NPU; use the model that it was made from";
  if (int64_t count = getSize(subgraph.operators());
      count > kMaxTFLiteOperators)
    return emitError(fileLoc)
           << "the model has " << count << " operators, but at most "
           << kMaxTFLiteOperators << " are allowed";
  if (llvm::Error error = checkSurroundings(file, model))
    return emitError(fileLoc) << toString(std::move(error));
  function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  if (StringRef key = getSignatureKey(model); !key.empty())
    function->setAttr(kSignatureAttrName, builder.getStringAttr(key));
  builder.setInsertionPointToStart(function.addEntryBlock());

  return failure(failed(importInputs()) || failed(checkDynamicShapes()) ||
                 failed(importOperators()) || failed(importOutputs()) ||
                 failed(cpu.attachSource(function)));
}

OwningOpRef<ModuleOp> carina::importTFLite(ArrayRef<uint8_t> file,
                                           StringRef fileName,
                                           MLIRContext *context,
                                           const TFLiteOptions &options) {
  std::vector<uint8_t> resized;
  if (!options.inputShapes.empty()) {
    resized = file;
    if (failed(setInputShapes(resized, fileName, options.inputShapes, context)))
      return nullptr;
    file = resized;
  }
  context->loadDialect<func::FuncDialect, tosa::TosaDialect>();
  Location fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  Expected<const Model *> model = readModel(file);
  if (!model) {
    emitError(fileLoc) << toString(model.takeError());
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  if (failed(ModelImporter(file, **model, *module, options).import()) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

void carina::registerImportTFLiteTranslation() {
  static llvm::cl::opt<bool> keepsUnsupported(
      "keep-unsupported",
      llvm::cl::desc("Import unsupported TFLite operators as tosa.custom"));
  TranslateToMLIRRegistration(
      "import-tflite", "Import a TFLite model as TOSA",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        return importTFLite(llvm::arrayRefFromStringRef(file.getBuffer()),
                            file.getBufferIdentifier(), context,
                            {.keepsUnsupported = keepsUnsupported});
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
