carina_add_library(CarinaImport MLIR
  ModelInterface.cpp

  LINK CarinaFormats CarinaSupport MLIRArithDialect MLIRFuncDialect MLIRParser
  MLIRTosaDialect MLIRTranslateLib
)
