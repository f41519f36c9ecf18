carina_add_library(CarinaModelDialect MLIR
  CpuOperator.cpp
  ControlOperator.cpp
  Entries.cpp
  Fallback.cpp
  ModelDialect.cpp
  ModelInterface.cpp
  LINK CarinaDialectUtils MLIRFuncDialect)
