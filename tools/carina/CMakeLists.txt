carina_add_executable(carina MLIR
  Command.cpp
  Compile.cpp
  Disasm.cpp
  Flags.cpp
  Invoke.cpp
  Main.cpp
  Operators.cpp
  Packages.cpp
  Report.cpp
  Run.cpp
  SelfTest.cpp
  Tune.cpp
  Verify.cpp

  LINK
  CarinaDriver
)
carina_define_version(Main.cpp)
add_dependencies(carina carina-run)
