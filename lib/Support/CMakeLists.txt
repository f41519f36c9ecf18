carina_add_library(CarinaSupport
  FixedPoint.cpp
  Tensor.cpp
)
