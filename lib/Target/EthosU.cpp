//===- EthosU.cpp - From an npu.program to a compiled model ---------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Target/EthosU.h"

#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Import/ModelInterface.h"

#include "mlir/Tools/mlir-translate/Translation.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;

static FailureOr<ProgramOp> getProgram(func::FuncOp function) {
  if (function.getBody().hasOneBlock()) {
    Block &body = function.front();
    auto program = dyn_cast<ProgramOp>(body.front());
    if (program && program->getNextNode() == &body.back() &&
        llvm::equal(program.getInputs(), body.getArguments()) &&
        llvm::equal(program.getOutputs(), body.back().getOperands()))
      return program;
  }
  return emitError(function.getLoc())
         << "expected one 'npu.program' from the function's arguments to its "
            "results (see npu-lower-to-commands)";
}

static LogicalResult describeTensors(Location loc, TypeRange types,
                                     ArrayRef<int64_t> offsets, ArrayAttr attrs,
                                     StringRef prefix,
                                     std::vector<ArenaTensor> &tensors) {
  for (auto [index, type, offset] : llvm::enumerate(types, offsets)) {
    FailureOr<TensorInfo> info =
        getTensorInfo(loc, cast<ShapedType>(type),
                      attrs ? cast<DictionaryAttr>(attrs[index]) : nullptr,
                      prefix + Twine(index));
    if (failed(info))
      return failure();
    tensors.push_back({std::move(*info), offset});
  }
  return success();
}

FailureOr<EthosUModel> carina::translateToEthosU(ModuleOp module) {
  FailureOr<func::FuncOp> function = getEntryFunction(module);
  if (failed(function))
    return failure();
  FailureOr<ProgramOp> program = getProgram(*function);
  if (failed(program))
    return failure();
  FailureOr<TargetAttr> target = lookUpTarget(*function);
  if (failed(target))
    return failure();

  EthosUModel model;
  model.accelerator = &target->getHardware();
  model.system = target->getSystem();
  model.constants = getElements<uint8_t>(program->getConstants());
  model.arenaBytes = program->getArenaBytes();
  model.fastScratchBytes = program->getFastScratchBytes();
  if (auto key = (*function)->getAttrOfType<StringAttr>(kSignatureAttrName))
    model.signatureKey = key.str();
  for (IssueOp issue : program->getOps<IssueOp>()) {
    for (const Command &command : issue.getCommands()) {
      model.commands.push_back(llvm::to_underlying(command.opcode) |
                               uint32_t(command.parameter) << 16);
      if (isLong(command.opcode))
        model.commands.push_back(command.data);
    }
  }
  Location loc = function->getLoc();
  if (failed(describeTensors(
          loc, function->getArgumentTypes(), program->getInputOffsets(),
          function->getArgAttrsAttr(), "input_", model.inputs)) ||
      failed(describeTensors(
          loc, function->getResultTypes(), program->getOutputOffsets(),
          function->getResAttrsAttr(), "output_", model.outputs)))
    return failure();
  return model;
}

static LogicalResult emitEthosU(ModuleOp module, raw_ostream &os) {
  FailureOr<EthosUModel> model = translateToEthosU(module);
  if (failed(model))
    return failure();
  llvm::Expected<std::vector<uint8_t>> file = writeEthosUModel(*model);
  if (!file)
    return emitError(module.getLoc(), toString(file.takeError()));
  os << llvm::toStringRef(*file);
  return success();
}

void carina::registerEmitEthosUTranslation() {
  static TranslateFromMLIRRegistration registration(
      "emit-ethosu", "Write an npu.program as a TFLite file", emitEthosU,
      [](DialectRegistry &registry) {
        registry.insert<func::FuncDialect, NPUDialect>();
      });
}
