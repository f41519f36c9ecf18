//===- Passes.td - Passes of the npu dialect ---------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_TRANSFORMS_PASSES_TD
#define CARINA_DIALECT_NPU_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class NPU_FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

def SetTargetPass : Pass<"npu-set-target", "::mlir::ModuleOp"> {
  let summary = "Describes the hardware on the module";
  let description = [{
    Sets `npu.target` and `npu.ir_version`. Without an accelerator, the module
    keeps the target that it has. With the same accelerator, it keeps what the
    other options leave open.

    What the application asks of the model's tensors becomes attributes of each
    function. None of all this can change once there is a schedule.
  }];
  let options = [
    Option<"accelerator", "accelerator", "std::string", "",
           "For example ethos-u55-128">,
    ListOption<"configs", "config", "std::string", ".ini files to read">,
    Option<"systemConfig", "system-config", "std::string", "",
           "The name of a system configuration">,
    Option<"memoryMode", "memory-mode", "std::string", "",
           "The name of a memory mode">,
    Option<"arenaCacheSize", "arena-cache-size", "int64_t", "-1",
           "Unless negative, replaces the memory mode's arena_cache_size">,
    Option<"sramLimit", "sram-limit", "int64_t", "-1",
           "A dedicated SRAM is taken to be at least this large">,
    Option<"tensorAlignment", "cpu-tensor-alignment", "int64_t", "0",
           "Unless 0, sets npu.tensor_alignment">,
    Option<"separateIo", "separate-io-regions", "bool", "false",
           "Sets npu.separate_io">,
    Option<"resourceVariables", "resource-variables", "bool", "false",
           "Sets npu.resource_variables">
  ];
  let dependentDialects = ["NPUDialect"];
}

def OrderOperatorsPass : NPU_FunctionPass<"npu-order-operators"> {
  let summary = "Orders operations for the fewest changes between NPU and CPU";
  let description = [{
    Within those turns, the order is chosen for a low peak of memory, which is
    never above that of the given order when layers run whole. The projections
    of a recurrent layer's steps are made just in time, or several at once where
    memory is free.
  }];
}

def ReformulatePass : NPU_FunctionPass<"npu-reformulate"> {
  let summary = "Gives graph operations forms that the hardware runs faster";
  let description = [{
    - Thin convolutions, phases, shuffles, constants for each channel, max pools
      and results in DRAM take another form, if the timing model prefers it.
    - A sum of 8-bit maps scales them by 16-bit whole numbers, if that gives the
      same result for each of the 65536 pairs of values.
    - The maximum of a 16-bit map and a fraction of it becomes a leaky ReLU.
  }];
}

def PackPassesPass : NPU_FunctionPass<"npu-pack-passes"> {
  let summary = "Groups graph operations into hardware operations";
  let description = [{
    Each convolution, pool, sum and elementwise operation takes in the
    reshapes, pad and rescales before it, and the rescale, clamp and table after
    it. What is left over gets an operation that computes nothing else. So does
    a value that cannot be made where it is needed, such as a result that is an
    argument, or a piece of an assembly that something else reads too.

    On a target with chains, a pass then takes in the elementwise passes behind
    it, as far as nothing else reads what they hand on.
  }];
  let dependentDialects = ["NPUDialect"];
}

def StreamPass : NPU_FunctionPass<"npu-stream"> {
  let summary = "Lets the largest input or output pass in bands of rows";
  let description = [{
    Puts a copy behind that argument, or before that result, and marks it
    `npu.streamed`. The planner makes it part of a cascade, and bufferization
    turns its stripes into `npu.receive` or `npu.send`.
  }];
  let options = [
    Option<"input", "input", "bool", "false", "Stream an input">,
    Option<"output", "output", "bool", "false", "Stream an output">
  ];
  let dependentDialects = ["NPUDialect"];
}

def PlanPass : NPU_FunctionPass<"npu-plan"> {
  let summary = "Chooses cascades, stripes, blocks, layouts and transfers";
  let description = [{
    Writes a `#npu.schedule` and a `#npu.storage` on every pass, `npu.fetches`
    on those with constants, and on the function the `npu.sram_budget` within
    which later passes stay. If no plan meets the limit, the error gives the
    smallest limit that one does, and the tensors alive at its peak.
  }];
  let options = [
    Option<"objective", "optimise", "Objective", "Objective::Performance",
           "What to minimise", "getObjectiveValues()">,
    Option<"sramLimit", "sram-limit", "int64_t", "-1",
           "The most bytes of SRAM to use; negative for no limit">,
    Option<"cascade", "cascade", "bool", "true", "Allow cascades">,
    Option<"doubleBuffer", "double-buffer", "bool", "true",
           "Allow transfers that overlap computation">,
    Option<"promoteScales", "promote-scales", "bool", "true",
           "Allow scales in SRAM">,
    Option<"overlap", "overlap", "bool", "true",
           "Let stripes overwrite the input that earlier ones have consumed">
  ];
}

def FormCascadesPass : NPU_FunctionPass<"npu-form-cascades"> {
  let summary = "Groups passes with rolling results into cascades";
  let description = [{
    A pass with rolling storage, and all passes up to the last reader of anything
    that rolls among them, become one `npu.cascade`.
  }];
}

def EncodeWeightsPass : NPU_FunctionPass<"npu-encode-weights"> {
  let summary = "Attaches weight and scale streams to convolutions";
  let description = [{
    An encoding depends on the weights, the block depth, the traversal, the
    dilation, the slices and the accelerator. Passes whose streams are equal share
    one attribute.
  }];
}

def BufferizePass : NPU_FunctionPass<"npu-bufferize"> {
  let summary = "Spells the schedule out as operations on buffers";
  let description = [{
    Every stripe and slice becomes an `npu.compute` on views. Buffered weights
    pass through one buffer, and tables are loaded when the NPU lacks them.
    The bodies of the passes are lost.
  }];
}

def DoubleBufferPass : NPU_FunctionPass<"npu-double-buffer"> {
  let summary = "Lets transfers overlap the computation before them";
  let description = [{
    A `double_buffered` buffer becomes two that are filled in turn, each as
    large as its own largest slice. The second one, and a `prefetched` one, are
    defined ahead of the computation that precedes their first transfer. They
    then share no memory with it, and the transfer need not wait for it.
  }];
}

def PromoteScalesPass : NPU_FunctionPass<"npu-promote-scales"> {
  let summary = "Moves scales that are read repeatedly to SRAM";
  let description = [{
    The hardware reads an operation's scales again for every block. Those read
    most are copied to SRAM, as long as the function can still be allocated in
    its `npu.sram_budget`, or without one in the size that it needs anyway.
    Weights are encoded by now, so what they leave free is known exactly.
    A function with `npu.fetches` is left as it is, since its plan has decided.
  }];
}

def PrefetchWeightsPass : NPU_FunctionPass<"npu-prefetch-weights"> {
  let summary = "Fetches the weights of later layers while earlier ones compute";
  let description = [{
    Carries out the `npu.fetches` of computations: each constant gets a buffer
    and a transfer where the plan says, in place of any that it had. Tables are
    loaded early. The function gets `npu.prefetched`, so that a pipeline that
    goes on from saved IR does not do that twice.
  }];
  let options = [
    Option<"promoteScales", "promote-scales", "bool", "true",
           "Also carry out the fetches of scales">
  ];
}

def AllocatePass : NPU_FunctionPass<"npu-allocate"> {
  let summary = "Gives every buffer an offset";
  let description = [{
    Buffers share memory unless they are alive together, and equal constants are
    stored once. Exceeding `npu.sram_budget` is an error.
  }];
}

def ShareConstantsPass : Pass<"npu-share-constants", "::mlir::ModuleOp"> {
  let summary = "Stores once the constants that several functions have";
  let description = [{
    If there are any, the constants of all functions get offsets in one pool.
    Each function gets the whole pool as a further constant, so that their
    programs have equal regions, which a file stores once.
  }];
}

def InsertWaitsPass : NPU_FunctionPass<"npu-insert-waits"> {
  let summary = "Orders transfers and computations that share bytes";
}

def SetBlockDependenciesPass : NPU_FunctionPass<"npu-set-block-dependencies"> {
  let summary = "Overlaps each computation with the one before as far as is safe";
}

def ProgramRegistersPass : NPU_FunctionPass<"npu-program-registers"> {
  let summary = "Turns operations on buffers into npu.program operations";
  let description = [{
    Each operation writes all registers that it reads, except tile sizes and
    strides whose old values give the same addresses. No waits are added.
  }];
}

def DropRepeatedWritesPass : NPU_FunctionPass<"npu-drop-repeated-writes"> {
  let summary = "Removes writes of the value that a register already has";
}

def LowerToCommandsPass : NPU_FunctionPass<"npu-lower-to-commands"> {
  let summary = "Turns allocated buffers into a safe and short command stream";
  let description = [{
    Runs `npu-insert-waits`, `npu-set-block-dependencies`,
    `npu-program-registers` and `npu-drop-repeated-writes`.
  }];
}

#endif // CARINA_DIALECT_NPU_TRANSFORMS_PASSES_TD
