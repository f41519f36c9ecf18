carina_add_library(CarinaExecution MLIR
  CLGPU/Body.cpp
  CLGPU/Layers.cpp
  Executor.cpp
  NPU/Arithmetic.cpp
  NPU/Buffers.cpp
  NPU/Memory.cpp
  NPU/Streams.cpp
  NPU/Tensors.cpp
  PassVerifier.cpp
  Translation.cpp
  LINK CarinaCLGPUDialect CarinaInterpreter CarinaNPUDialect MLIRPass
       MLIRTranslateLib)
