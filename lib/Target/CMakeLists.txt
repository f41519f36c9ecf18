carina_add_library(CarinaTargetEthosU MLIR
  EthosU.cpp
  LINK CarinaFormats CarinaModelDialect CarinaNPUDialect CarinaSimulator
       MLIRTranslateLib)

carina_add_library(CarinaTargetOpenCL MLIR
  OpenCL/DotProducts.cpp
  OpenCL/Expressions.cpp
  OpenCL/Functions.cpp
  OpenCL/KernelPrinter.cpp
  OpenCL/Translate.cpp
  LINK CarinaCLGPUAnalysis CarinaDialectUtils CarinaFormats CarinaModelDialect
       MLIRSCFDialect MLIRTranslateLib MLIRVectorDialect)
