# What is installed beside the targets. The component Tools needs no MLIR, and is
# what the Python wheel holds.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Carina)
configure_package_config_file(cmake/CarinaConfig.cmake.in CarinaConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
# A project that cross-compiles firmware uses the host's programs.
write_basic_package_version_file(CarinaConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/CarinaConfig.cmake
  ${PROJECT_BINARY_DIR}/CarinaConfigVersion.cmake cmake/CarinaAddModel.cmake
  DESTINATION ${package_dir} COMPONENT Tools)
install(EXPORT CarinaTools NAMESPACE Carina:: DESTINATION ${package_dir}
  COMPONENT Tools)
install(FILES include/carina-c/OpenCL.h include/carina-c/Runtime.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/carina-c COMPONENT Tools)
if(CARINA_RUNTIME_ONLY)
  return()
endif()
install(FILES include/carina-c/Compiler.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/carina-c COMPONENT Tools)

install(EXPORT CarinaLibraries NAMESPACE Carina:: DESTINATION ${package_dir}
  COMPONENT MLIR)
install(FILES include/carina-c/Dialects.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/carina-c COMPONENT MLIR)
install(DIRECTORY include/carina ${PROJECT_BINARY_DIR}/include/carina
  TYPE INCLUDE COMPONENT MLIR FILES_MATCHING
  REGEX "\\.(h|td|def|inc|fbs)$" PATTERN CMakeFiles EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/reference TYPE DOC COMPONENT MLIR)

# A wheel cannot ask for the system's packages.
file(REAL_PATH "${CARINA_ZSTD_LIBRARY}" zstd)
if(zstd MATCHES "\\.so")
  install(FILES ${zstd} TYPE LIB RENAME libzstd.so.1
    COMPONENT Bundled EXCLUDE_FROM_ALL)
endif()

# The licences of what NOTICE says is in the wheel, from Debian's packages.
set(names LLVM FlatBuffers xxHash OpenCL Zstandard JSON)
set(packages llvm-${LLVM_VERSION_MAJOR}-dev libflatbuffers-dev libxxhash-dev
  opencl-c-headers libzstd-dev nlohmann-json3-dev)
foreach(name package IN ZIP_LISTS names packages)
  string(TOUPPER CARINA_${name}_LICENSE license)
  set(${license} /usr/share/doc/${package}/copyright
    CACHE FILEPATH "The licence of ${name}, for the wheel")
  if(SKBUILD AND NOT EXISTS "${${license}}")
    message(FATAL_ERROR "The wheel must carry the licence of ${name}, but "
      "${${license}} does not exist. Set ${license} to its file.")
  endif()
  file(REAL_PATH "${${license}}" text)
  install(FILES "${text}" DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses
    RENAME ${name}.txt COMPONENT Bundled EXCLUDE_FROM_ALL)
endforeach()
