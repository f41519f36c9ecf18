carina_add_library(CarinaNPUPlanning
  Planning/CostModel.cpp
  Planning/Footprint.cpp
  Planning/Overlap.cpp
  Planning/Plan.cpp
  Planning/Planner.cpp
  Planning/Prefetch.cpp
  Planning/Segments.cpp
  Planning/Stripes.cpp
  Planning/WeightCache.cpp
  LINK CarinaEthosU CarinaSupport)

carina_add_library(CarinaNPUDialect MLIR
  IR/Access.cpp
  IR/BufferOps.cpp
  IR/Builders.cpp
  IR/Canonicalize.cpp
  IR/CommandOps.cpp
  IR/Encoding.cpp
  IR/Fusion.cpp
  IR/GraphOps.cpp
  IR/NPUAttrs.cpp
  IR/NPUDialect.cpp
  IR/NPUOps.cpp
  IR/NPUTypes.cpp
  IR/ScheduleOps.cpp
  LINK CarinaDialectUtils CarinaNPUPlanning MLIRArithDialect MLIRIR MLIRSideEffectInterfaces)

carina_add_library(CarinaNPUAnalysis MLIR
  Analysis/Aliasing.cpp
  Analysis/Levels.cpp
  Analysis/Liveness.cpp
  Analysis/Placement.cpp
  Analysis/WeightEncodings.cpp
  LINK CarinaModelDialect CarinaNPUDialect MLIRFuncDialect)

carina_add_library(CarinaNPUTransforms MLIR
  Transforms/Allocate.cpp
  Transforms/Bufferize.cpp
  Transforms/Carriers.cpp
  Transforms/DeepenInputs.cpp
  Transforms/DoubleBuffer.cpp
  Transforms/DropRepeatedWrites.cpp
  Transforms/EncodeWeights.cpp
  Transforms/FormCascades.cpp
  Transforms/InsertWaits.cpp
  Transforms/LowerToCommands.cpp
  Transforms/OrderOperators.cpp
  Transforms/PackPasses.cpp
  Transforms/Plan.cpp
  Transforms/PrefetchWeights.cpp
  Transforms/Problem.cpp
  Transforms/ProgramRegisters.cpp
  Transforms/PromoteScales.cpp
  Transforms/Reformulate.cpp
  Transforms/RegisterWriter.cpp
  Transforms/SetBlockDependencies.cpp
  Transforms/SetTarget.cpp
  Transforms/SimplifySums.cpp
  Transforms/TensorBuffers.cpp
  Transforms/WidePools.cpp
  LINK CarinaNPUAnalysis CarinaTosaUtils MLIRPass MLIRTransformUtils)
