carina_add_standalone_library(CarinaRuntime
  Device.cpp
  Executable.cpp
  KernelCache.cpp
  MappedFile.cpp
  OpenCL.cpp
  Programs.cpp
  Recording.cpp
  Runtime.cpp
  Session.cpp
  Steps.cpp

  LINK CarinaPackageFile ${CARINA_ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS}
)
target_include_directories(CarinaRuntime SYSTEM
  PUBLIC $<BUILD_INTERFACE:${CARINA_OPENCL_INCLUDE_DIR}>)

# What applications link. It exports the C API and nothing else.
add_library(carina-runtime SHARED $<TARGET_OBJECTS:CarinaRuntime>)
target_link_libraries(carina-runtime PRIVATE CarinaRuntime)
carina_export_c_api(carina-runtime runtime)
