carina_add_library(CarinaTosaToCLGPU MLIR
  TosaToCLGPU/Convolutions.cpp
  TosaToCLGPU/DataMovement.cpp
  TosaToCLGPU/Elementwise.cpp
  TosaToCLGPU/Reductions.cpp
  TosaToCLGPU/TosaToCLGPU.cpp
  LINK CarinaCLGPUUtils CarinaTosaUtils MLIRFuncDialect MLIRPass MLIRTosaDialect)

carina_add_library(CarinaTosaToNPU MLIR
  TosaToNPU/Arithmetic.cpp
  TosaToNPU/Convolutions.cpp
  TosaToNPU/DataMovement.cpp
  TosaToNPU/DotProducts.cpp
  TosaToNPU/IndexedTransfers.cpp
  TosaToNPU/Logic.cpp
  TosaToNPU/MapBuilder.cpp
  TosaToNPU/NativeOperations.cpp
  TosaToNPU/Patterns.cpp
  TosaToNPU/Pools.cpp
  TosaToNPU/Products.cpp
  TosaToNPU/Reductions.cpp
  TosaToNPU/Resize.cpp
  TosaToNPU/Scaling.cpp
  TosaToNPU/Slider.cpp
  TosaToNPU/State.cpp
  TosaToNPU/StoredTypes.cpp
  TosaToNPU/TosaToNPU.cpp
  TosaToNPU/WideSums.cpp
  LINK CarinaNPUDialect CarinaTosaUtils MLIRFuncDialect MLIRPass MLIRTosaDialect
       MLIRTransformUtils)

carina_add_library(CarinaPartition MLIR
  HostFunctions.cpp
  Partition.cpp
  LINK CarinaImport CarinaTosaToCLGPU CarinaTosaToNPU CarinaTransforms)
