carina_add_library(CarinaImport MLIR
  LoadModel.cpp
  ModelInterface.cpp
  TFLite/Activations.cpp
  TFLite/Arithmetic.cpp
  TFLite/DataMovement.cpp
  TFLite/FloatArithmetic.cpp
  TFLite/FloatReductions.cpp
  TFLite/Graph.cpp
  TFLite/Import.cpp
  TFLite/Kernels.cpp
  TFLite/Lstm.cpp
  TFLite/Operands.cpp
  TFLite/Operators.cpp
  TFLite/Rearrangement.cpp
  TFLite/Resize.cpp
  TFLite/Rules.cpp
  TFLite/Softmax.cpp
  TosaBuilder.cpp

  LINK CarinaFormats CarinaSupport MLIRArithDialect MLIRFuncDialect MLIRParser
  MLIRTosaDialect MLIRTranslateLib
)
