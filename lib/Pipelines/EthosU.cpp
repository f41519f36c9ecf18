//===- EthosU.cpp - From TOSA to Ethos-U commands -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Pipelines/EthosU.h"

#include "RegisterPipeline.h"
#include "carina/Conversion/Passes.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Support/Text.h"
#include "carina/Transforms/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace carina;
using namespace carina::npu;
using enum EthosUStage;

void carina::addEthosUGraphPasses(OpPassManager &passes,
                                  const EthosUOptions &options) {
  SetTargetPassOptions target = options.target;
  target.sramLimit = options.plan.sramLimit;
  passes.addPass(createSetTargetPass(target));
  if (options.from == Tosa)
    buildNormalizeTosaPipeline(passes);
  passes.addPass(createSymbolDCEPass());
  auto addStreams = [&] {
    if (options.from <= Packed &&
        (options.stream.input || options.stream.output))
      passes.addNestedPass<func::FuncOp>(createStreamPass(options.stream));
  };
  if (options.from > Graph)
    return addStreams();
  if (options.from == Tosa)
    passes.addPass(createPartitionForNPUPass());

  OpPassManager &function = passes.nest<func::FuncOp>();
  if (options.from == Tosa) {
    buildSimplifyTosaPipeline(function);
    function.addPass(createConvertTosaToNPUPass());
  }
  function.addPass(createReformulatePass());
  function.addPass(createOrderOperatorsPass());
  function.addPass(createPackPassesPass());
  addStreams();
}

void carina::addEthosUPlanningPasses(OpPassManager &passes,
                                     const EthosUOptions &options) {
  OpPassManager &function = passes.nest<func::FuncOp>();
  switch (options.from) {
  case Tosa:
  case Graph:
  case Packed:
    function.addPass(createPlanPass(options.plan));
    [[fallthrough]];
  case Scheduled:
    function.addPass(createFormCascadesPass());
    function.addPass(createEncodeWeightsPass());
    function.addPass(createBufferizePass());
    [[fallthrough]];
  case Buffers:
    function.addPass(createDoubleBufferPass());
    if (options.plan.promoteScales)
      function.addPass(createPromoteScalesPass());
    [[fallthrough]];
  case Promoted:
    if (options.plan.doubleBuffer)
      function.addPass(createPrefetchWeightsPass({options.plan.promoteScales}));
    [[fallthrough]];
  case Prefetched:
    function.addPass(createAllocatePass());
    [[fallthrough]];
  case Allocated:
    passes.addPass(createShareConstantsPass());
    passes.addNestedPass<func::FuncOp>(createLowerToCommandsPass());
    break;
  case Commands:
    function.addPass(createDropRepeatedWritesPass());
  }
}

void carina::buildTosaToEthosUPipeline(OpPassManager &passes,
                                       const EthosUOptions &options) {
  addEthosUGraphPasses(passes, options);
  addEthosUPlanningPasses(passes, options);
}

/// The least stage at which `op` can be as it is.
static EthosUStage getStage(Operation *op) {
  if (isa<ProgramOp>(op))
    return Commands;
  // Whether all buffers have an offset is for the passes to check.
  if (auto placed = dyn_cast<PlacedOpInterface>(op))
    return placed.getOffset() ? Allocated : Buffers;
  if (auto compute = dyn_cast<ComputeOp>(op))
    return compute.getScales() && compute.getScales().getType().getSpace() !=
                                      MemorySpace::Constants
               ? Promoted
               : Buffers;
  if (auto pass = dyn_cast<PassOp>(op))
    return pass.getScheduleAttr() ? Scheduled : Packed;
  if (op->hasAttr(kPrefetchedAttrName))
    return Prefetched;
  return isa_and_present<NPUDialect>(op->getDialect()) ? Graph : Tosa;
}

EthosUStage carina::findEthosUStage(ModuleOp module) {
  EthosUStage stage = Tosa;
  module.walk([&](Operation *op) { stage = std::max(stage, getStage(op)); });
  return stage;
}

void EthosUOptions::declare(OptionList &list) {
  list.addText({"accelerator", ""}, "NAME",
               "Needed unless the module has an npu.target",
               target.accelerator);
  auto addConfig = [this](StringRef path) {
    target.configs.push_back(path.str());
    return llvm::Error::success();
  };
  list.add("config", "FILE",
           "An .ini file of system configurations and memory modes", addConfig,
           Option::Kind::List);
  list.addText(
      "system-config", "NAME",
      "The clock and the memories, such as Ethos_U55_High_End_Embedded",
      target.systemConfig);
  list.addText("memory-mode", "NAME",
               "Which memory holds what, such as Sram_Only, Shared_Sram or "
               "Dedicated_Sram",
               target.memoryMode);
  list.add(
      "cpu-tensor-alignment", "BYTES",
      "Of the tensors that the CPU sees (default: 16)",
      [this](StringRef value) -> llvm::Error {
        int64_t &bytes = target.tensorAlignment;
        bytes = int64_t(std::min(parseBytes(value).value_or(0), 0x1p40));
        if (bytes < ethosu::kAlignment || bytes > ethosu::kMaxTensorAlignment ||
            !llvm::isPowerOf2_64(bytes))
          return OptionList::refuse("cpu-tensor-alignment",
                                    "a power of two from 16 to 65536", value);
        return llvm::Error::success();
      });
  list.addSwitch("separate-io-regions",
                 "Keep inputs and outputs outside the scratch",
                 target.separateIo);
  list.addSwitch("resource-variables",
                 "Keep state in resource variables, as NXP's delegate needs",
                 target.resourceVariables);

  list.addBytes("sram-limit", "Fail rather than use more SRAM than this",
                plan.sramLimit);

  list.setLastStage(Packed);
  list.addBytes("arena-cache-size", "Warn if more SRAM than this is needed",
                target.arenaCacheSize);
  list.addChoice("optimise", "What to minimise (default: Performance)",
                 plan.objective, getObjectiveValues());
  list.addAlias("optimize");
  list.addSwitch("stream-input", "Take the largest input in bands of rows",
                 stream.input);
  list.addSwitch("stream-output", "Give the largest output in bands of rows",
                 stream.output);
  list.addSwitch({"cascade", "no-cascades"},
                 "Without cascades, every layer runs as a whole", plan.cascade);
  list.addSwitch({"overlap", "no-overlap"},
                 "Without overlap, a layer's result stays apart from its input",
                 plan.overlap);

  list.setLastStage(Promoted);
  list.addSwitch(
      {"double-buffer", "no-double-buffering"},
      "Without double buffering, a layer's weights have one SRAM buffer",
      plan.doubleBuffer);
  list.addSwitch(
      {"promote-scales", "no-scale-promotion"},
      "Without promotion, biases and scales stay among the constants",
      plan.promoteScales);

  list.clearLastStage();
  list.addChoice({"from", ""}, "How far the IR has come already", from,
                 llvm::cl::values(clEnumValN(Tosa, "tosa", ""),
                                  clEnumValN(Graph, "graph", ""),
                                  clEnumValN(Packed, "packed", ""),
                                  clEnumValN(Scheduled, "scheduled", ""),
                                  clEnumValN(Buffers, "buffers", ""),
                                  clEnumValN(Promoted, "promoted", ""),
                                  clEnumValN(Prefetched, "prefetched", ""),
                                  clEnumValN(Allocated, "allocated", ""),
                                  clEnumValN(Commands, "commands", "")));
}

void carina::registerEthosUPipeline() {
  registerPipeline("tosa-to-ethosu-pipeline",
                   "Compiles TOSA to Ethos-U command streams",
                   buildTosaToEthosUPipeline);
}
