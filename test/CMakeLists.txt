find_package(GTest REQUIRED)

# One program for each folder under unit/, named after the library it tests.
file(GLOB suites LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit
  CONFIGURE_DEPENDS unit/*)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS unit/${suite}/*.cpp)
  get_target_property(pch Carina${suite} PRECOMPILE_HEADERS_REUSE_FROM)
  set(uses_mlir)
  if(pch STREQUAL carina-pch-mlir)
    set(uses_mlir MLIR)
  endif()
  carina_add_executable(Carina${suite}Tests ${uses_mlir} ${sources}
    LINK Carina${suite} GTest::gtest_main LLVMSupport)
  set_target_properties(Carina${suite}Tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit)
  add_test(NAME unit-${suite} COMMAND Carina${suite}Tests)
endforeach()
# These write their own packages, and test the parts behind the C API too.
target_link_libraries(CarinaRuntimeTests PRIVATE CarinaFormats)
target_include_directories(CarinaRuntimeTests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(CarinaInterpreterTests PRIVATE CarinaImport)

# These reach behind the interface to the hardware.
foreach(suite EthosU Pipelines)
  target_include_directories(Carina${suite}Tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
endforeach()

add_subdirectory(fuzz)
add_subdirectory(mock)
add_subdirectory(probe)
add_subdirectory(threads)

find_program(CARINA_LIT NAMES lit-22 llvm-lit lit
  HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${CARINA_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
