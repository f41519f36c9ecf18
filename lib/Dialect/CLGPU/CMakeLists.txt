carina_add_library(CarinaCLGPUDialect MLIR
  IR/Bytecode.cpp
  IR/CLGPUDialect.cpp
  IR/KernelOps.cpp
  IR/LayerOps.cpp
  LINK MLIRArithDialect MLIRFuncDialect MLIRMathDialect)

carina_add_library(CarinaCLGPUAnalysis MLIR
  Analysis/Alignment.cpp
  Analysis/IndexSpace.cpp
  Analysis/Levels.cpp
  Analysis/Liveness.cpp
  LINK CarinaCLGPUDialect CarinaSupport MLIRIR MLIRSCFDialect)

carina_add_library(CarinaCLGPUUtils MLIR
  Utils/FoldConstants.cpp
  Utils/LayerBuilder.cpp
  Utils/Layers.cpp
  Utils/Number.cpp
  Utils/RowGroup.cpp
  Utils/Tuning.cpp
  LINK CarinaCLGPUAnalysis CarinaCLGPUDialect CarinaDialectUtils CarinaSupport
       MLIRTransforms MLIRVectorDialect)

carina_add_library(CarinaCLGPUTransforms MLIR
  Kernels/Assembler.cpp
  Kernels/Bodies.cpp
  Kernels/Convolution/ConvKernel.cpp
  Kernels/Convolution/Dense.cpp
  Kernels/Convolution/Depthwise.cpp
  Kernels/Convolution/Dots.cpp
  Kernels/Convolution/Finish.cpp
  Kernels/Convolution/Grid.cpp
  Kernels/Convolution/Teams.cpp
  Kernels/Evaluator.cpp
  Kernels/KernelBuilder.cpp
  Kernels/Loops.cpp
  Kernels/Rescale.cpp
  Kernels/Rows.cpp
  Transforms/AlignAccesses.cpp
  Transforms/Allocate.cpp
  Transforms/ApplyTuning.cpp
  Transforms/CompressWeights.cpp
  Transforms/CreatePlans.cpp
  Transforms/DedupKernels.cpp
  Transforms/ExpandKernels.cpp
  Transforms/Fuse.cpp
  Transforms/GPUTiles.cpp
  Transforms/NarrowStorage.cpp
  Transforms/OutlineKernels.cpp
  Transforms/PackWeights.cpp
  Transforms/ReadImages.cpp
  Transforms/SelectMethods.cpp
  Transforms/ShareKernels.cpp
  Transforms/StageLayers.cpp
  Transforms/Tile.cpp
  Transforms/Winograd.cpp
  LINK CarinaCLGPUUtils CarinaSupport MLIRPass MLIRSCFDialect
       MLIRTransformUtils)
