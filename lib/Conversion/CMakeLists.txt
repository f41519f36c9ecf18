carina_add_library(CarinaTosaToCLGPU MLIR
  TosaToCLGPU/Convolutions.cpp
  TosaToCLGPU/DataMovement.cpp
  TosaToCLGPU/Elementwise.cpp
  TosaToCLGPU/Reductions.cpp
  TosaToCLGPU/TosaToCLGPU.cpp
  LINK CarinaCLGPUUtils MLIRFuncDialect MLIRPass MLIRTosaDialect)

carina_add_library(CarinaTosaToNPU MLIR
  TosaToNPU/Convolutions.cpp
  TosaToNPU/DataMovement.cpp
  TosaToNPU/Elementwise.cpp
  TosaToNPU/Patterns.cpp
  TosaToNPU/Pools.cpp
  TosaToNPU/TosaToNPU.cpp
  LINK CarinaNPUDialect MLIRFuncDialect MLIRPass MLIRTosaDialect
       MLIRTransformUtils)
