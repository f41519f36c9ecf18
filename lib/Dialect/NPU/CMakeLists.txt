carina_add_library(CarinaNPUPlanning
  Planning/Cascades.cpp
  Planning/Constants.cpp
  Planning/CostModel.cpp
  Planning/Homes.cpp
  Planning/Overlap.cpp
  Planning/Plan.cpp
  Planning/Planner.cpp
  Planning/Playback.cpp
  Planning/Prefetch.cpp
  Planning/Schedules.cpp
  Planning/Search.cpp
  Planning/Segments.cpp
  Planning/Stripes.cpp
  Planning/WeightCache.cpp
  Planning/WholeLayers.cpp
  LINK CarinaEthosU CarinaSupport)

carina_add_library(CarinaNPUDialect MLIR
  IR/Access.cpp
  IR/BufferOps.cpp
  IR/Builders.cpp
  IR/Canonicalize.cpp
  IR/CascadeOp.cpp
  IR/CommandOps.cpp
  IR/Encoding.cpp
  IR/FormCosts.cpp
  IR/Fusion.cpp
  IR/GraphOps.cpp
  IR/NPUAttrs.cpp
  IR/NPUDialect.cpp
  IR/NPUOps.cpp
  IR/NPUTypes.cpp
  IR/PassBodies.cpp
  IR/Rows.cpp
  IR/ScheduleOps.cpp
  LINK CarinaDialectUtils CarinaEthosU MLIRArithDialect MLIRIR MLIRSideEffectInterfaces)

carina_add_library(CarinaNPUAnalysis MLIR
  Analysis/Aliasing.cpp
  Analysis/Levels.cpp
  Analysis/Liveness.cpp
  Analysis/Placement.cpp
  Analysis/WeightEncodings.cpp
  LINK CarinaModelDialect CarinaNPUDialect CarinaNPUPlanning MLIRFuncDialect)

carina_add_library(CarinaNPUTransforms MLIR
  Transforms/Buffers/Allocate.cpp
  Transforms/Buffers/Bufferize.cpp
  Transforms/Buffers/DoubleBuffer.cpp
  Transforms/Buffers/LoadTables.cpp
  Transforms/Buffers/PrefetchWeights.cpp
  Transforms/Buffers/PromoteScales.cpp
  Transforms/Buffers/ShareConstants.cpp
  Transforms/Buffers/TensorBuffers.cpp
  Transforms/Commands/DropRepeatedWrites.cpp
  Transforms/Commands/InsertWaits.cpp
  Transforms/Commands/LowerToCommands.cpp
  Transforms/Commands/ProgramRegisters.cpp
  Transforms/Commands/SetBlockDependencies.cpp
  Transforms/Graph/Attention.cpp
  Transforms/Graph/Carriers.cpp
  Transforms/Graph/Chains.cpp
  Transforms/Graph/FoldOffsets.cpp
  Transforms/Graph/FollowShapes.cpp
  Transforms/Graph/FormChooser.cpp
  Transforms/Graph/Gates.cpp
  Transforms/Graph/GatherChannels.cpp
  Transforms/Graph/Layers.cpp
  Transforms/Graph/LeanOrder.cpp
  Transforms/Graph/MaxPools.cpp
  Transforms/Graph/MergePhases.cpp
  Transforms/Graph/NarrowSquares.cpp
  Transforms/Graph/OrderOperators.cpp
  Transforms/Graph/PackPasses.cpp
  Transforms/Graph/PadPhases.cpp
  Transforms/Graph/Projections.cpp
  Transforms/Graph/Reformulate.cpp
  Transforms/Graph/RegroupPixels.cpp
  Transforms/Graph/Reversals.cpp
  Transforms/Graph/RowSums.cpp
  Transforms/Graph/ScaleChannels.cpp
  Transforms/Graph/SimplifySums.cpp
  Transforms/Graph/StackRows.cpp
  Transforms/Graph/Terms.cpp
  Transforms/Graph/WidePools.cpp
  Transforms/Graph/WorkGraph.cpp
  Transforms/Graph/WriteRows.cpp
  Transforms/Graph/ZeroPoints.cpp
  Transforms/Schedule/EncodeWeights.cpp
  Transforms/Schedule/FormCascades.cpp
  Transforms/Schedule/Plan.cpp
  Transforms/Schedule/Problem.cpp
  Transforms/Schedule/Stream.cpp
  Transforms/SetTarget.cpp
  LINK CarinaNPUAnalysis CarinaTosaUtils MLIRPass MLIRTransformUtils)
