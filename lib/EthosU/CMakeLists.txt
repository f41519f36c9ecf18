carina_add_library(CarinaEthosU
  Accelerator.cpp
  Blocks.cpp
  Config/IniFile.cpp
  Config/Settings.cpp
  Config/StandardSystems.cpp
  Mlw/Alphabet.cpp
  Mlw/Decoder.cpp
  Mlw/Encoder.cpp
  Mlw/SliceWriter.cpp
  Mlw/Slicing.cpp
  Registers.cpp
  System.cpp
  Timing.cpp
  WeightStreams.cpp

  LINK CarinaSupport
)
