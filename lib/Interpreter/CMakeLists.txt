carina_add_library(CarinaInterpreter MLIR
  Array.cpp
  DataMovement.cpp
  FloatElementwise.cpp
  IntegerElementwise.cpp
  Interpreter.cpp
  Pooling.cpp
  Products.cpp
  Reductions.cpp
  Resize.cpp
  Window.cpp

  LINK CarinaImport CarinaSupport MLIRArithDialect MLIRFuncDialect
  MLIRTosaDialect
)
