carina_add_library(CarinaPipelines MLIR
  EthosU.cpp
  Fallback.cpp
  OpenCL.cpp
  Registration.cpp
  LINK CarinaCLGPUTransforms CarinaNPUTransforms CarinaTargetEthosU
       CarinaTargetOpenCL CarinaTosaToCLGPU CarinaTosaToNPU
       CarinaTransforms MLIRTransforms)
