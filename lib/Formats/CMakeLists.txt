carina_add_library(CarinaFormats
  EthosUContainer.cpp
  EthosUReader.cpp
  EthosUWriter.cpp
  TFLiteFile.cpp

  LINK CarinaEthosU CarinaSupport
)
