carina_add_library(CarinaImport MLIR
  Budget.cpp
  LoadModel.cpp
  TFLite/Activations.cpp
  TFLite/Arithmetic.cpp
  TFLite/Batches.cpp
  TFLite/CpuOperators.cpp
  TFLite/DataMovement.cpp
  TFLite/Entries.cpp
  TFLite/FallbackRecorder.cpp
  TFLite/FloatArithmetic.cpp
  TFLite/FloatChains.cpp
  TFLite/Functions.cpp
  TFLite/Graph.cpp
  TFLite/Import.cpp
  TFLite/Kernels.cpp
  TFLite/Lstm.cpp
  TFLite/Operands.cpp
  TFLite/OperatorTable.cpp
  TFLite/Operators.cpp
  TFLite/Overflow.cpp
  TFLite/PolynomialActivation.cpp
  TFLite/Product.cpp
  TFLite/Quantize.cpp
  TFLite/QuantizedLstm.cpp
  TFLite/QuantizedResize.cpp
  TFLite/RealFunctions.cpp
  TFLite/Rearrangement.cpp
  TFLite/Reductions.cpp
  TFLite/Resize.cpp
  TFLite/Rules.cpp
  TFLite/ShapeArithmetic.cpp
  TFLite/ShapeRules.cpp
  TFLite/Shapes.cpp
  TFLite/Sigmoid16.cpp
  TFLite/Softmax.cpp
  TFLite/Softmax16.cpp
  TFLite/SourceOperators.cpp
  TFLite/Tables.cpp
  TFLite/Variables.cpp
  TOSA/Attributes.cpp
  TOSA/Bytecode.cpp
  TOSA/Flatbuffer.cpp
  TOSA/Import.cpp
  TOSA/LaterBytecode.cpp
  TOSA/Parse.cpp
  TOSA/Syntax.cpp
  TOSA/Verify.cpp

  LINK CarinaFormats CarinaTosaUtils CarinaTransforms MLIRArithDialect
  MLIRFuncDialect MLIRParser MLIRQuantDialect MLIRTensorDialect MLIRTosaDialect
  MLIRTranslateLib ${CMAKE_DL_LIBS}
)
