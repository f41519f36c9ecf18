carina_add_library(CarinaTargetEthosU MLIR
  EthosU.cpp
  LINK CarinaFormats CarinaImport CarinaNPUDialect MLIRTranslateLib)
