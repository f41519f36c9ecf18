carina_add_library(CarinaDriver MLIR
  Compile/Compile.cpp
  Compile/Delegation.cpp
  Compile/Explore.cpp
  Compile/EthosU.cpp
  Compile/Operators.cpp
  Compile/Options.cpp
  Compile/Parts.cpp
  Messages.cpp
  Run/CpuOperators.cpp
  Run/Divergence.cpp
  Run/HostControl.cpp
  Run/HostVariables.cpp
  Run/Runnable.cpp
  Run/Seams.cpp
  Run/Seeds.cpp
  Run/SourceModel.cpp
  Tune/Tuner.cpp
  Vela/Vela.cpp
  Vela/VelaLayers.cpp
  Vela/VelaSummary.cpp
  LINK CarinaBoard CarinaPipelines CarinaReport)
carina_define_version(Vela/Vela.cpp)
