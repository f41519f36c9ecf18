carina_add_standalone_library(CarinaRuntime
  Compression.cpp
  Context.cpp
  Device.cpp
  Executable.cpp
  ExecutableRuns.cpp
  Imports.cpp
  Interop.cpp
  Isolation.cpp
  KernelCache.cpp
  MappedFile.cpp
  OpenCL.cpp
  Programs.cpp
  Recording.cpp
  Runtime.cpp
  Session.cpp
  SessionRuns.cpp
  Steps.cpp
  Threads.cpp

  LINK CarinaPackageFile ${CARINA_ZSTD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS}
)
target_include_directories(CarinaRuntime SYSTEM
  PUBLIC $<BUILD_INTERFACE:${CARINA_OPENCL_INCLUDE_DIR}> PRIVATE ${CARINA_ZSTD_INCLUDE_DIR})
set(private_libraries -lstdc++ -lm -ldl -pthread)
if(CARINA_COMPRESS_CACHE)
  set_source_files_properties(Compression.cpp PROPERTIES
    COMPILE_DEFINITIONS CARINA_COMPRESS_CACHE)
  list(APPEND private_libraries -lzstd)
endif()

# What applications link. Both export the C API and nothing else.
set(objects $<TARGET_OBJECTS:CarinaRuntime> $<TARGET_OBJECTS:CarinaPackageFile>)
add_library(carina-runtime SHARED ${objects})
target_link_libraries(carina-runtime PRIVATE CarinaRuntime)
carina_export_c_api(carina-runtime runtime)

execute_process(COMMAND ${CMAKE_LINKER} --help OUTPUT_VARIABLE linker_help)
if(linker_help MATCHES "force-group-allocation")
  # One object that has each template once, and shows only the C API.
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/Merged.o)
  add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation
      -T ${CMAKE_CURRENT_SOURCE_DIR}/Merge.ld ${objects} -o ${merged}
    COMMAND ${CMAKE_OBJCOPY} --wildcard "--keep-global-symbol=carina[A-Z]*" ${merged}
    DEPENDS CarinaRuntime CarinaPackageFile Merge.ld COMMAND_EXPAND_LISTS VERBATIM)
  add_library(carina-runtime-static STATIC ${merged})
  set_target_properties(carina-runtime-static PROPERTIES OUTPUT_NAME carina-runtime
    LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS carina-runtime-static COMPONENT Tools)
else()
  message(STATUS "No static runtime: it needs GNU ld, or lld 19 or later")
endif()

list(JOIN private_libraries " " private_libraries)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(carina-runtime.pc.in carina-runtime.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/carina-runtime.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT Tools)
