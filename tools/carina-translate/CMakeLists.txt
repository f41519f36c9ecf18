carina_add_executable(carina-translate MLIR
  carina-translate.cpp

  LINK CarinaExecution CarinaImport CarinaTargetEthosU CarinaTargetOpenCL
       MLIRTranslateLib
)
