carina_add_library(CarinaTosaInterpreter MLIR
  TOSA/Array.cpp
  TOSA/DataMovement.cpp
  TOSA/FloatElementwise.cpp
  TOSA/IntegerElementwise.cpp
  TOSA/Interpreter.cpp
  TOSA/Pooling.cpp
  TOSA/Products.cpp
  TOSA/Reductions.cpp
  TOSA/Resize.cpp
  TOSA/Window.cpp
  LINK CarinaModelDialect CarinaTosaUtils MLIRArithDialect)

carina_add_library(CarinaInterpreter MLIR
  CLGPU/Body.cpp
  CLGPU/Layers.cpp
  Executor.cpp
  NPU/Arithmetic.cpp
  NPU/Buffers.cpp
  NPU/Memory.cpp
  NPU/Rows.cpp
  NPU/Streams.cpp
  NPU/Tensors.cpp
  PassVerifier.cpp
  Translation.cpp
  LINK CarinaCLGPUDialect CarinaNPUDialect CarinaTosaInterpreter MLIRPass
       MLIRTranslateLib)
