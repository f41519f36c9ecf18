carina_add_library(CarinaPipelines MLIR
  EthosU.cpp
  Registration.cpp
  LINK CarinaNPUTransforms CarinaTargetEthosU CarinaTosaToNPU)
