carina_add_executable(carina-translate MLIR
  carina-translate.cpp

  LINK CarinaImport CarinaInterpreter CarinaTargetEthosU CarinaTargetOpenCL
       MLIRTranslateLib
)
