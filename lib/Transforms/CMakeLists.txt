carina_add_library(CarinaTransforms MLIR
  FoldConstants.cpp
  PruneChannels.cpp
  Simplify.cpp
  SinkTransposes.cpp
  Tabulate.cpp
  LINK CarinaTosaInterpreter MLIRPass)
