carina_add_library(CarinaModelDialect MLIR
  CpuOperator.cpp
  Fallback.cpp
  ModelDialect.cpp
  ModelInterface.cpp
  LINK CarinaDialectUtils MLIRFuncDialect)
