# The whole project under CARINA_RUNTIME_ONLY, which needs nothing of LLVM.

set(CARINA_ENABLE_ASSERTIONS OFF)
set(CARINA_ENABLE_PCH OFF)
include(AddCarina)
# The host's code is not where the time goes.
add_compile_options($<$<CONFIG:Release>:-Os>)

add_subdirectory(include/carina/Formats)
add_subdirectory(lib/Support/Standalone)
add_subdirectory(lib/Formats/Standalone)
add_subdirectory(lib/Runtime)
add_subdirectory(lib/Delegate)
add_subdirectory(tools/carina-run)
include(CarinaInstall)
