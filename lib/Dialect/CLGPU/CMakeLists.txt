carina_add_library(CarinaCLGPUDialect MLIR
  IR/CLGPUDialect.cpp
  IR/KernelOps.cpp
  IR/LayerOps.cpp
  LINK MLIRArithDialect MLIRFuncDialect MLIRMathDialect)

carina_add_library(CarinaCLGPUAnalysis MLIR
  Analysis/IndexSpace.cpp
  Analysis/Levels.cpp
  Analysis/Liveness.cpp
  LINK CarinaCLGPUDialect CarinaSupport MLIRIR)

carina_add_library(CarinaCLGPUUtils MLIR
  Utils/FoldConstants.cpp
  Utils/LayerBuilder.cpp
  Utils/Layers.cpp
  Utils/Number.cpp
  Utils/Tuning.cpp
  LINK CarinaCLGPUAnalysis CarinaCLGPUDialect CarinaDialectUtils CarinaSupport
       MLIRTransforms MLIRVectorDialect)

carina_add_library(CarinaCLGPUTransforms MLIR
  Kernels/Assembler.cpp
  Kernels/Bodies.cpp
  Kernels/Convolution/ConvKernel.cpp
  Kernels/Convolution/Dense.cpp
  Kernels/Convolution/Depthwise.cpp
  Kernels/Convolution/Finish.cpp
  Kernels/Convolution/Grid.cpp
  Kernels/Evaluator.cpp
  Kernels/KernelBuilder.cpp
  Kernels/Loops.cpp
  Transforms/Allocate.cpp
  Transforms/ApplyTuning.cpp
  Transforms/CreatePlans.cpp
  Transforms/DedupKernels.cpp
  Transforms/ExpandKernels.cpp
  Transforms/Fuse.cpp
  Transforms/NarrowStorage.cpp
  Transforms/OutlineKernels.cpp
  Transforms/PackWeights.cpp
  Transforms/SelectMethods.cpp
  Transforms/ShareKernels.cpp
  Transforms/Tile.cpp
  Transforms/Winograd.cpp
  LINK CarinaCLGPUUtils CarinaSupport MLIRPass MLIRSCFDialect
       MLIRTransformUtils)
