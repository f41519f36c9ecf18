carina_add_library(CarinaEthosU
  Accelerator.cpp
  Mlw/Decoder.cpp
  Registers.cpp

  LINK CarinaSupport
)
