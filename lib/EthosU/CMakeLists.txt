carina_add_library(CarinaEthosU
  Accelerator.cpp
  Registers.cpp

  LINK CarinaSupport
)
