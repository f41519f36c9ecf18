# Programs that use the C APIs on many threads. test_threads.py runs them.

function(carina_add_threads_test name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} Threads::Threads)
endfunction()

carina_add_threads_test(threads-compilations Compilations.cpp LINK carina-compiler)
carina_add_threads_test(threads-sessions Sessions.cpp LINK carina-runtime)

# The runtime is small enough to be built once more, under ThreadSanitizer.
include(CheckLinkerFlag)
if(NOT CARINA_HAS_TSAN)
  # It may have been installed since.
  unset(CARINA_HAS_TSAN CACHE)
endif()
check_linker_flag(CXX -fsanitize=thread CARINA_HAS_TSAN)
if(CARINA_HAS_TSAN AND NOT CARINA_SANITIZE)
  get_target_property(sources CarinaRuntime SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Runtime/)
  carina_add_threads_test(threads-sessions-tsan Sessions.cpp ${sources}
    ${PROJECT_SOURCE_DIR}/lib/Formats/Standalone/PackageFile.cpp
    LINK  ${CMAKE_DL_LIBS})
  add_dependencies(threads-sessions-tsan carina-schema-Package)
  target_include_directories(threads-sessions-tsan SYSTEM
    PRIVATE ${CARINA_OPENCL_INCLUDE_DIR})
  target_compile_options(threads-sessions-tsan PRIVATE -fsanitize=thread -O0 -g1)
  target_link_options(threads-sessions-tsan PRIVATE -fsanitize=thread)
  # The linter reads these sources once.
  set_target_properties(threads-sessions-tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
