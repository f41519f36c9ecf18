carina_add_library(CarinaSupport
  Tensor.cpp
)
