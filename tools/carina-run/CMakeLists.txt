carina_add_executable(carina-run
  Bench.cpp
  Main.cpp
  Model.cpp
  Peak.cpp

  LINK CarinaFormats CarinaRuntime
)
carina_define_version(Main.cpp)
