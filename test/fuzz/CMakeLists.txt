# Fuzz targets. Under CARINA_SANITIZE they are libFuzzer programs, and otherwise
# they replay the files that they are given.

# Only the readers trace comparisons, which costs time wherever it is on.
if(CARINA_SANITIZE)
  set(trace -fsanitize-coverage=trace-cmp)
  foreach(library CarinaFormats CarinaImport CarinaPackageFile CarinaPackageContents
      CarinaStandaloneSupport)
    target_compile_options(${library} PRIVATE ${trace})
  endforeach()
  foreach(reader EthosU/Config/IniFile EthosU/Config/Settings Runtime/KernelCache
      Simulator/Decoder )
    string(REGEX MATCH "^[^/]+" library ${reader})
    set_property(SOURCE ${PROJECT_SOURCE_DIR}/lib/${reader}.cpp
      TARGET_DIRECTORY Carina${library} APPEND PROPERTY COMPILE_OPTIONS ${trace})
  endforeach()
endif()

# The mutator finds the fields of a flatbuffer by its schema.
set(schemas)
foreach(name Package TFLite TOSA)
  set(schema ${PROJECT_SOURCE_DIR}/include/carina/Formats/${name}.fbs)
  add_custom_command(OUTPUT ${name}.bfbs
    COMMAND ${CARINA_FLATC} --binary --schema ${schema} DEPENDS ${schema})
  list(APPEND schemas ${name}.bfbs)
endforeach()

# carina_add_fuzz_part(name [MLIR] sources...) is code that targets share.
function(carina_add_fuzz_part name)
  cmake_parse_arguments(ARG "MLIR" "" "" ${ARGN})
  add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC CarinaSupport)
  _carina_configure_target(${name} ${ARG_MLIR})
endfunction()

carina_add_fuzz_part(CarinaFuzzModel MLIR Model.cpp)
carina_add_fuzz_part(CarinaFuzzMutator Mutator.cpp ${schemas})
target_compile_definitions(CarinaFuzzMutator PRIVATE
  CARINA_SCHEMA_DIR="${CMAKE_CURRENT_BINARY_DIR}")
if(CARINA_SANITIZE)
  carina_add_fuzz_part(CarinaFuzzMain LibFuzzer.cpp)
  target_link_options(CarinaFuzzMain INTERFACE -fsanitize=fuzzer -static-libsan)
  target_compile_options(CarinaFuzzMutator PRIVATE
    -fno-sanitize-coverage=inline-8bit-counters,pc-table)
else()
  carina_add_fuzz_part(CarinaFuzzMain Replay.cpp)
endif()

add_custom_target(carina-fuzzers)
function(carina_add_fuzzer stem)
  string(TOLOWER fuzz-${stem} name)
  carina_add_executable(${name} ${stem}.cpp
    LINK CarinaFuzzMain CarinaFuzzMutator ${ARGN})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(carina-fuzzers ${name})
endfunction()

carina_add_fuzzer(Cache CarinaRuntime)
target_include_directories(fuzz-cache PRIVATE ${PROJECT_SOURCE_DIR}/lib)
carina_add_fuzzer(Clpkg CarinaReport)
carina_add_fuzzer(Ini CarinaEthosU)
carina_add_fuzzer(Mlir CarinaFuzzModel CarinaDriver)
carina_add_fuzzer(Npy CarinaFormats)
carina_add_fuzzer(Stream CarinaReport)
carina_add_fuzzer(TFLite CarinaFuzzModel CarinaDriver)
carina_add_fuzzer(Tosa CarinaFuzzModel CarinaDriver)
