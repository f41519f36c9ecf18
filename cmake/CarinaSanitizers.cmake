# One build under ASan and UBSan, for both the tests and the fuzzers.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "CARINA_SANITIZE needs Clang, for libFuzzer")
endif()

set(sanitizers -fsanitize=address,undefined)
add_compile_options(${sanitizers} -fno-sanitize-recover=all
  -fsanitize-coverage=inline-8bit-counters,pc-table
  -O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
# With a shared runtime, a program that is not instrumented can preload it and
# then load our libraries.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
  -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET runtime PARENT_PATH runtime_dir)
set(link_flags ${sanitizers} -shared-libsan -Wl,-rpath,${runtime_dir})
add_link_options(${link_flags})

# The tests read these. ASan looks for the C++ runtime's functions as it starts.
set(CARINA_SANITIZER_PRELOAD ${runtime}:libstdc++.so.6 CACHE INTERNAL "")
set(CARINA_SANITIZER_LINK_FLAGS ${link_flags} CACHE INTERNAL "")
