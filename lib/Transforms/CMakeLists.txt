carina_add_library(CarinaTransforms MLIR
  FoldConstants.cpp
  Simplify.cpp
  SinkTransposes.cpp
  Tabulate.cpp
  LINK CarinaDialectUtils CarinaImport CarinaInterpreter MLIRPass)
