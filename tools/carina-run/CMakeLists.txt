carina_add_executable(carina-run
  Bench.cpp
  Main.cpp
  Model.cpp
  Peak.cpp

  LINK CarinaFormats CarinaRuntime
)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS CARINA_VERSION="${PROJECT_VERSION}")
