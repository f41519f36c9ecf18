//===- Import.cpp - A TFLite model as a function --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Operators.h"
#include "carina/Import/ModelInterface.h"
#include "carina/Import/TFLite.h"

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
  ModelImporter(ArrayRef<uint8_t> file, const Model &model, ModuleOp module)
      : model(model), subgraph(*model.subgraphs()->Get(0)),
        fileLoc(module.getLoc()), builder(fileLoc, module.getBodyRegion()),
        graph(file, model, builder) {}

  LogicalResult import();

private:
  LogicalResult importInputs();
  LogicalResult importOutputs();
  void noteDynamicShapes();

  const Model &model;
  const SubGraph &subgraph;
  Location fileLoc;
  TosaBuilder builder;
  Graph graph;
  func::FuncOp function;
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
    if (failed(function.insertArgument(
            position, graph.getType(*tensor),
            getInterfaceAttrs(builder.getContext(), *tensor),
            NameLoc::get(builder.getStringAttr(tensor->name)))))
      return failure();
    tensor->value = function.getArgument(position);
  }
  return success();
}

void ModelImporter::noteDynamicShapes() {
  for (int64_t index : toVector<int64_t>(subgraph.inputs())) {
    const tflite::Tensor &input = *subgraph.tensors()->Get(index);
    std::vector<int64_t> signature = toVector<int64_t>(input.shape_signature());
    if (!llvm::is_contained(signature, -1))
      continue;
    emitRemark(fileLoc) << "input '" << toStringRef(input.name())
                        << "' has the dynamic shape " << formatShape(signature)
                        << "; using "
                        << formatShape(toVector<int64_t>(input.shape()));
    return;
  }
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
    results.push_back(graph.getValue(*tensor, tensor->shape));
    if (failed(function.insertResult(
            position, graph.getType(*tensor),
            getInterfaceAttrs(builder.getContext(), *tensor))))
      return failure();
  }
  func::ReturnOp::create(builder, results);
  return success();
}

LogicalResult ModelImporter::import() {
  if (isCompiled(model))
    return emitError(fileLoc) << "the model is already compiled for an Ethos-U "
                                 "NPU; use the model that it was made from";
  function =
      func::FuncOp::create(builder, "main", builder.getFunctionType({}, {}));
  if (StringRef key = getSignatureKey(model); !key.empty())
    function->setAttr(kSignatureAttrName, builder.getStringAttr(key));
  builder.setInsertionPointToStart(function.addEntryBlock());

  if (failed(importInputs()))
    return failure();
  noteDynamicShapes();
  for (int64_t index = 0; index < getSize(subgraph.operators()); ++index)
    if (failed(importOperator(model, index, graph, builder, fileLoc)))
      return failure();
  return importOutputs();
}

OwningOpRef<ModuleOp> carina::importTFLite(ArrayRef<uint8_t> file,
                                           StringRef fileName,
                                           MLIRContext *context) {
  context->loadDialect<func::FuncDialect, tosa::TosaDialect>();
  Location fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  Expected<const Model *> model = readModel(file);
  if (!model) {
    emitError(fileLoc) << toString(model.takeError());
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  if (failed(ModelImporter(file, **model, *module).import()) ||
      failed(verify(*module)))
    return nullptr;
  return module;
}

void carina::registerImportTFLiteTranslation() {
  TranslateToMLIRRegistration(
      "import-tflite", "Import a TFLite model as TOSA",
      [](llvm::SourceMgr &sources,
         MLIRContext *context) -> OwningOpRef<Operation *> {
        const llvm::MemoryBuffer &file =
            *sources.getMemoryBuffer(sources.getMainFileID());
        return importTFLite(llvm::arrayRefFromStringRef(file.getBuffer()),
                            file.getBufferIdentifier(), context);
      },
      [](DialectRegistry &) {}, llvm::Align(alignof(int64_t)));
}
