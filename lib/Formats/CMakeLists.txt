add_subdirectory(Standalone)

carina_add_library(CarinaFormats
  CompiledFile.cpp
  CSources.cpp
  DelegatedFile.cpp
  DriverCall.cpp
  EthosUContainer.cpp
  EthosUGraphs.cpp
  EthosUReader.cpp
  EthosUWriter.cpp
  OpaqueTable.cpp
  Origins.cpp
  RawFile.cpp
  ResourceVariables.cpp
  TFLiteAssembly.cpp
  TFLiteExcerpt.cpp
  TFLiteFile.cpp
  TFLiteStorage.cpp
  TFLiteSubgraphs.cpp
  TFLiteWriter.cpp
  TosaFile.cpp

  LINK CarinaEthosU CarinaPackageContents CarinaSupport
)
