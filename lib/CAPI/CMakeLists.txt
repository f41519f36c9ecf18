carina_add_library(CarinaCAPIDialects MLIR Dialects.cpp
  LINK CarinaPipelines MLIRCAPIIR)

# It holds its own MLIR and exports only the C API, so it can share a process
# with any other LLVM.
add_library(carina-compiler SHARED Compiler.cpp)
carina_define_version(Compiler.cpp)
target_link_libraries(carina-compiler PRIVATE CarinaDriver)
carina_export_c_api(carina-compiler compiler)
