carina_add_library(CarinaModelDialect MLIR
  CpuOperator.cpp
  ModelInterface.cpp
  LINK CarinaDialectUtils MLIRFuncDialect)
