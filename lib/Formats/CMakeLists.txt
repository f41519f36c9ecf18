carina_add_library(CarinaFormats
  TFLiteFile.cpp

  LINK CarinaEthosU CarinaSupport
)
