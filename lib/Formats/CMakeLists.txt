add_subdirectory(Standalone)

carina_embed_text(C/model.h.mustache C/micro.h.mustache C/group.h.mustache
  C/group.c.mustache)
carina_add_library(CarinaFormats
  CompiledFile.cpp
  C/CSources.cpp
  C/CText.cpp
  C/MicroArena.cpp
  C/MicroSources.cpp
  C/Record.cpp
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
  TFLiteInterface.cpp
  TFLiteStorage.cpp
  TFLiteSubgraphs.cpp
  TFLiteWriter.cpp
  TosaFile.cpp

  LINK CarinaEthosU CarinaPackageContents CarinaSupport
)
