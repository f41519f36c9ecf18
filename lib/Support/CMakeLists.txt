carina_add_library(CarinaSupport
  Allocator.cpp
  Collisions.cpp
  Files.cpp
  FixedPoint.cpp
  InputLimits.cpp
  Names.cpp
  Nesting.cpp
  Npy.cpp
  Npz.cpp
  Options.cpp
  Tensor.cpp
  TensorIO.cpp
  TensorInfo.cpp
  Text.cpp
  LINK ZLIB::ZLIB
)
