carina_add_executable(carina MLIR
  Command.cpp
  Compile.cpp
  OpenCLFlags.cpp
  Disasm.cpp
  Main.cpp
  Operators.cpp
  Packages.cpp
  Report.cpp
  Run.cpp
  ShapeOptions.cpp
  Tune.cpp
  Tuner.cpp
  Verify.cpp

  LINK
  CarinaDriver
)
carina_define_version(Main.cpp)
add_dependencies(carina carina-run)
