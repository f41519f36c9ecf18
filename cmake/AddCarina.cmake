# Compiler settings, and the functions that declare Carina's targets.

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -fno-exceptions
  -ffunction-sections -fdata-sections)
if(CARINA_ENABLE_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Lets ccache reuse objects that were built with a precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  # libstdc++ 12 calls what it has itself deprecated, and Clang blames us.
  add_compile_options(-U__DEPRECATED)
endif()
if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  add_link_options(LINKER:--gc-sections LINKER:--as-needed)
endif()

include_directories(${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${CARINA_FLATBUFFERS_INCLUDE_DIR}
  ${CARINA_XXHASH_INCLUDE_DIR})

# Every generated header. Sources depend on this target, not on single files.
add_custom_target(carina-headers)

# Makes a target that owns a precompiled header for other targets to reuse.
function(_carina_add_pch name)
  set(source ${PROJECT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT ${source})
  list(TRANSFORM ARGN REPLACE "(.+)" "<\\1>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

if(CARINA_ENABLE_PCH)
  set(llvm_headers algorithm array map optional string vector
    llvm/ADT/ArrayRef.h llvm/ADT/DenseMap.h llvm/ADT/STLExtras.h
    llvm/ADT/StringExtras.h llvm/Support/Error.h llvm/Support/FormatVariadic.h)
  _carina_add_pch(carina-pch-llvm ${llvm_headers})
  _carina_add_pch(carina-pch-mlir ${llvm_headers}
    llvm/ADT/TypeSwitch.h mlir/Dialect/Arith/IR/Arith.h
    mlir/Dialect/Func/IR/FuncOps.h mlir/Dialect/Tosa/IR/TosaOps.h
    mlir/IR/DialectImplementation.h mlir/IR/Matchers.h mlir/IR/PatternMatch.h
    mlir/Pass/Pass.h mlir/Pass/PassManager.h)
endif()

function(_carina_configure_target name uses_mlir)
  add_dependencies(${name} carina-headers)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(CARINA_ENABLE_PCH AND uses_mlir)
    target_precompile_headers(${name} REUSE_FROM carina-pch-mlir)
  elseif(CARINA_ENABLE_PCH)
    target_precompile_headers(${name} REUSE_FROM carina-pch-llvm)
  endif()
endfunction()

function(_carina_install_library name)
  target_include_directories(${name} INTERFACE
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${name} INTERFACE cxx_std_20)
  if(NOT CARINA_RUNTIME_ONLY)
    install(TARGETS ${name} EXPORT CarinaLibraries COMPONENT MLIR)
  endif()
endfunction()

# carina_add_library(name [MLIR] sources... [LINK libraries...])
# MLIR says that the sources include MLIR's headers.
function(carina_add_library name)
  cmake_parse_arguments(ARG "MLIR" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  # Another project gets LLVM, shared or not, in the way that its MLIR does.
  target_link_libraries(${name} PUBLIC ${ARG_LINK}
    $<BUILD_INTERFACE:LLVMSupport> $<INSTALL_INTERFACE:MLIRSupport>)
  set_property(GLOBAL APPEND PROPERTY CARINA_LIBRARIES ${name})
  _carina_install_library(${name})
  _carina_configure_target(${name} ${ARG_MLIR})
endfunction()

# carina_add_standalone_library(name sources... [LINK libraries...])
# A part of the runtime, which links nothing of LLVM.
function(carina_add_standalone_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  add_dependencies(${name} carina-schema-Package)
  set_property(GLOBAL APPEND PROPERTY CARINA_LIBRARIES ${name})
  _carina_install_library(${name})
  set_target_properties(${name} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# Installs a shared library that exports the C API alone, as Carina::`alias`.
# A third argument is another list of exports.
function(carina_export_c_api name alias)
  set(exports ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Exports.map)
  list(GET exports 0 exports)
  # ThreadSanitizer's own functions are in the program.
  if(NOT CARINA_SANITIZE_THREADS)
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports})
  target_include_directories(${name} INTERFACE
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${alias}
    LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  # The API only grows, so its number stays. A wheel cannot hold the links.
  if(NOT SKBUILD)
    set_target_properties(${name} PROPERTIES SOVERSION 0)
  endif()
  install(TARGETS ${name} EXPORT CarinaTools COMPONENT Tools)
endfunction()

function(carina_define_version source)
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS CARINA_VERSION="${PROJECT_VERSION}")
endfunction()

# carina_add_executable(name [MLIR] sources... [LINK libraries...])
function(carina_add_executable name)
  cmake_parse_arguments(ARG "MLIR" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} LLVMSupport)
  # The precompiled headers are built as PIC, which Clang won't mix with PIE.
  target_compile_options(${name} PRIVATE -fPIC)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  # The programs under tools/ are the product; the others are tests.
  set(tools_dir ${PROJECT_SOURCE_DIR}/tools)
  cmake_path(IS_PREFIX tools_dir ${CMAKE_CURRENT_SOURCE_DIR} is_product)
  if(is_product)
    install(TARGETS ${name} EXPORT CarinaTools COMPONENT Tools)
  endif()
  _carina_configure_target(${name} ${ARG_MLIR})
endfunction()

# carina_tablegen(File.td output generator [output generator]...)
# Several flags for one output are joined by commas.
function(carina_tablegen definitions)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    string(REPLACE "," ";" flags ${flags})
    mlir_tablegen(${output} ${flags})
  endwhile()
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR}/${definitions})
  string(MAKE_C_IDENTIFIER ${path} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(carina-headers ${target})
endfunction()

# carina_flatbuffer_schema(Name.fbs [flatc options...]) makes Name_generated.h.
function(carina_flatbuffer_schema schema)
  cmake_path(GET schema STEM stem)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${stem}_generated.h)
  add_custom_command(OUTPUT ${header}
    COMMAND ${CARINA_FLATC} --cpp --scoped-enums ${ARGN}
      -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  add_custom_target(carina-schema-${stem} DEPENDS ${header})
  add_dependencies(carina-headers carina-schema-${stem})
endfunction()

# Makes each template NAME.mustache the string literal in "carina/Formats/NAME.inc".
function(carina_embed_text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(path ${ARGN})
    file(READ ${path} text)
    cmake_path(GET path STEM LAST_ONLY name)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/carina/Formats/${name}.inc
      CONTENT "R\"text(@text@)text\"" @ONLY)
  endforeach()
endfunction()
