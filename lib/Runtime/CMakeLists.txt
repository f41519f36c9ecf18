carina_add_standalone_library(CarinaRuntime
  Device.cpp
  Executable.cpp
  KernelCache.cpp
  MappedFile.cpp
  OpenCL.cpp
  Programs.cpp
  Runtime.cpp
  Session.cpp

  LINK CarinaPackageFile ${CARINA_ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS}
)
target_include_directories(CarinaRuntime SYSTEM
  PUBLIC ${CARINA_OPENCL_INCLUDE_DIR})

# What applications link. It exports the C API and nothing else.
add_library(carina-runtime SHARED $<TARGET_OBJECTS:CarinaRuntime>)
target_link_libraries(carina-runtime PRIVATE CarinaRuntime)
target_link_options(carina-runtime PRIVATE LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
set_target_properties(carina-runtime PROPERTIES
  LINKER_LANGUAGE CXX
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS carina-runtime)
install(FILES ${PROJECT_SOURCE_DIR}/include/carina-c/Runtime.h
  DESTINATION include/carina-c)
