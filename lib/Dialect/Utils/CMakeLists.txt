carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  Dialects.cpp
  Locations.cpp
  Ranges.cpp
  Resources.cpp
  Signature.cpp
  TosaIdioms.cpp
  TosaTypes.cpp
  TosaValues.cpp
  LINK CarinaSupport MLIRDialectUtils MLIRFunctionInterfaces MLIRIR
  MLIRTosaDialect)
