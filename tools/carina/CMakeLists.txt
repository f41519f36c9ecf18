carina_add_executable(carina MLIR
  Command.cpp
  Compile.cpp
  CompileOpenCL.cpp
  CpuOperators.cpp
  Disasm.cpp
  Main.cpp
  Operators.cpp
  Packages.cpp
  Report.cpp
  Run.cpp
  Runnable.cpp
  ShapeOptions.cpp
  SourceModel.cpp
  Tune.cpp
  Verify.cpp

  LINK
  CarinaFormats
  CarinaImport
  CarinaInterpreter
  CarinaPipelines
  CarinaReport
  CarinaSimulator
  MLIRIR
)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS CARINA_VERSION="${PROJECT_VERSION}")
add_dependencies(carina carina-run)
