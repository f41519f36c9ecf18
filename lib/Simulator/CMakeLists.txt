carina_add_library(CarinaSimulator
  BlockRules.cpp
  DataFlowRules.cpp
  Decoder.cpp
  Disassembler.cpp
  FeatureMap.cpp
  Footprint.cpp
  Kernels.cpp
  OperationRules.cpp
  OutputStage.cpp
  PlanRules.cpp
  Profile.cpp
  Program.cpp
  RuntimeRules.cpp
  Simulator.cpp
  Timeline.cpp
  Weights.cpp

  LINK CarinaEthosU CarinaFormats CarinaSupport
)
