carina_add_library(CarinaPipelines MLIR
  EthosU.cpp
  Explore.cpp
  Fallback.cpp
  OpenCL.cpp
  Registration.cpp
  LINK CarinaImport CarinaInterpreter CarinaReport CarinaCLGPUTransforms CarinaNPUTransforms CarinaTargetEthosU
       CarinaTargetOpenCL CarinaTosaToCLGPU CarinaTosaToNPU
       CarinaTransforms MLIRTransforms)
