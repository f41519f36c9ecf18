carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  Dialects.cpp
  Resources.cpp
  Signature.cpp
  TosaTypes.cpp
  LINK MLIRFunctionInterfaces MLIRIR MLIRTosaDialect)
