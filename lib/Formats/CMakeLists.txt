carina_add_standalone_library(CarinaPackageFile PackageFile.cpp)

carina_add_library(CarinaFormats
  EthosUContainer.cpp
  EthosUReader.cpp
  EthosUWriter.cpp
  Package.cpp
  TFLiteFile.cpp

  LINK CarinaEthosU CarinaPackageFile CarinaSupport
)
