carina_add_standalone_library(CarinaPackageFile PackageFile.cpp)

carina_add_library(CarinaFormats
  CompiledFile.cpp
  CSources.cpp
  EthosUContainer.cpp
  EthosUGraphs.cpp
  EthosUReader.cpp
  EthosUWriter.cpp
  OpaqueTable.cpp
  Origins.cpp
  Package.cpp
  RawFile.cpp
  ResourceVariables.cpp
  TFLiteAssembly.cpp
  TFLiteExcerpt.cpp
  TFLiteFile.cpp
  TFLiteStorage.cpp
  TFLiteSubgraphs.cpp
  TFLiteWriter.cpp
  TosaFile.cpp

  LINK CarinaEthosU CarinaPackageFile CarinaSupport
)
