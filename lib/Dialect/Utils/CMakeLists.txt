carina_add_library(CarinaDialectUtils MLIR
  Constants.cpp
  Dialects.cpp
  Resources.cpp
  LINK MLIRIR)
