carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  LINK MLIRIR)
