carina_add_library(CarinaPipelines MLIR
  EthosU.cpp
  OpenCL.cpp
  RegisterPipeline.cpp
  Registration.cpp
  LINK CarinaCLGPUTransforms CarinaInterpreter CarinaNPUTransforms
       CarinaPartition CarinaTargetEthosU CarinaTargetOpenCL MLIRTransforms)
