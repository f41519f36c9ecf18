carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  Locations.cpp
  Resources.cpp
  Signature.cpp
  LINK CarinaSupport MLIRDialectUtils MLIRFunctionInterfaces MLIRIR)
