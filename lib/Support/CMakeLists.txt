carina_add_library(CarinaSupport
  Allocator.cpp
  Files.cpp
  FixedPoint.cpp
  Npy.cpp
  Tensor.cpp
  TensorInfo.cpp
)
