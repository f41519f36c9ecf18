carina_add_library(CarinaTransforms MLIR
  FoldConstants.cpp
  PruneChannels.cpp
  Rewrites.cpp
  SinkTransposes.cpp
  Tabulate.cpp
  LINK CarinaTosaInterpreter MLIRPass)
