# Finds what the runtime and carina-run need.

# These libraries are only headers, so a cross build can take the host's. It
# gets links to them, since their folder has the host's C library too.
function(_carina_find_headers name header)
  find_path(CARINA_${name}_INCLUDE_DIR ${header} REQUIRED CMAKE_FIND_ROOT_PATH_BOTH)
  if(CMAKE_CROSSCOMPILING)
    string(REGEX MATCH "^[^/]+" top ${header})
    set(links ${PROJECT_BINARY_DIR}/host-headers)
    file(MAKE_DIRECTORY ${links})
    file(CREATE_LINK $CACHE{CARINA_${name}_INCLUDE_DIR}/${top} ${links}/${top} SYMBOLIC)
    set(CARINA_${name}_INCLUDE_DIR ${links} PARENT_SCOPE)
  endif()
endfunction()

_carina_find_headers(FLATBUFFERS flatbuffers/flatbuffers.h)
_carina_find_headers(XXHASH xxhash.h)
_carina_find_headers(OPENCL CL/cl.h)
_carina_find_headers(JSON nlohmann/json.hpp)
# Generated code needs the headers of its own flatc, and Python packages put
# other versions on the path.
find_program(CARINA_FLATC flatc HINTS $CACHE{CARINA_FLATBUFFERS_INCLUDE_DIR}/../bin
  REQUIRED NO_CMAKE_FIND_ROOT_PATH)
if(CARINA_COMPRESS_CACHE)
  find_path(CARINA_ZSTD_INCLUDE_DIR zstd.h REQUIRED)
  find_library(CARINA_ZSTD_LIBRARY zstd REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
