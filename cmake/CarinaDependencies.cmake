# Finds MLIR 22.

find_program(CARINA_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(CARINA_LLVM_CONFIG)
  execute_process(COMMAND ${CARINA_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CMAKE_PREFIX_PATH ${llvm_prefix})
endif()
find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Carina needs MLIR 22, but ${MLIR_DIR} is version "
    "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR or CMAKE_PREFIX_PATH.")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# Distributions make every MLIR archive depend on the shared libLLVM, and
# loading that takes longer than compiling a small model. Link only the LLVM
# archives that we need.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(type ${target} TYPE)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(type STREQUAL "STATIC_LIBRARY" AND "LLVM" IN_LIST libraries)
    list(REMOVE_ITEM libraries LLVM)
    set_target_properties(${target} PROPERTIES
      INTERFACE_LINK_LIBRARIES "${libraries};LLVMRemarks;LLVMSupport")
  endif()
endforeach()
