carina_add_library(CarinaSupport
  Files.cpp
  FixedPoint.cpp
  Npy.cpp
  Tensor.cpp
  TensorInfo.cpp
)
