carina_add_executable(carina MLIR
  Command.cpp
  Main.cpp

  LINK
  CarinaFormats
  MLIRIR
)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS CARINA_VERSION="${PROJECT_VERSION}")
