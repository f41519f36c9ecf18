carina_add_standalone_library(CarinaStandaloneSupport
  FileSystem.cpp
  Npy.cpp
  Npz.cpp
  Tensor.cpp
  TensorIO.cpp
  LINK ZLIB::ZLIB
)
