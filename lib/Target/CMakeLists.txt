carina_add_library(CarinaTargetEthosU MLIR
  EthosU.cpp
  LINK CarinaFormats CarinaImport CarinaNPUDialect MLIRTranslateLib)

carina_add_library(CarinaTargetOpenCL MLIR
  OpenCL/Expressions.cpp
  OpenCL/KernelPrinter.cpp
  OpenCL/Translate.cpp
  LINK CarinaCLGPUDialect CarinaDialectUtils CarinaFormats CarinaImport
       MLIRSCFDialect MLIRTranslateLib MLIRVectorDialect)
