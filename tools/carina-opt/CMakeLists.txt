carina_add_executable(carina-opt MLIR
  carina-opt.cpp

  LINK CarinaPipelines MLIRFuncInlinerExtension MLIROptLib MLIRTosaTransforms
       MLIRTransforms
)
