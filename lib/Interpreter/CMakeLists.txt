carina_add_library(CarinaInterpreter MLIR
  Array.cpp
  DataMovement.cpp
  Elementwise.cpp
  Interpreter.cpp
  Kernels.cpp
  Reductions.cpp

  LINK CarinaImport CarinaSupport MLIRArithDialect MLIRFuncDialect
  MLIRTosaDialect
)
