carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  Dialects.cpp
  Resources.cpp
  Signature.cpp
  TosaShapes.cpp
  LINK MLIRFunctionInterfaces MLIRIR MLIRTosaDialect)
