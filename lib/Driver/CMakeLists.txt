carina_add_library(CarinaDriver MLIR
  Compile.cpp
  CpuOperators.cpp
  Divergence.cpp
  HostVariables.cpp
  Messages.cpp
  Operators.cpp
  Options.cpp
  Runnable.cpp
  Seams.cpp
  Seeds.cpp
  SourceModel.cpp
  Vela.cpp
  VelaSummary.cpp
  LINK CarinaInterpreter CarinaPipelines)
carina_define_version(Vela.cpp)
