add_subdirectory(examples)

# The references of the dialects and passes, from their definitions.
set(pages)
function(add_page name definitions)
  set(page ${PROJECT_BINARY_DIR}/reference/${name}.md)
  set(source ${PROJECT_SOURCE_DIR}/include/carina/${definitions})
  cmake_path(GET source PARENT_PATH folder)
  file(GLOB siblings ${folder}/*.td)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${page}
    COMMAND ${MLIR_TABLEGEN_EXE} ${ARGN} ${includes}
      -I${PROJECT_SOURCE_DIR}/include ${source} -o ${page}
    DEPENDS ${siblings})
  set(pages ${pages} ${page} PARENT_SCOPE)
endfunction()

add_page(carina-dialect Dialect/Model/ModelDialect.td -gen-dialect-doc -dialect=carina)
add_page(npu-dialect Dialect/NPU/IR/NPUOps.td -gen-dialect-doc -dialect=npu)
add_page(clgpu-dialect Dialect/CLGPU/IR/CLGPUOps.td -gen-dialect-doc -dialect=clgpu)
add_page(npu-passes Dialect/NPU/Transforms/Passes.td -gen-pass-doc)
add_page(clgpu-passes Dialect/CLGPU/Transforms/Passes.td -gen-pass-doc)
add_page(conversion-passes Conversion/Passes.td -gen-pass-doc)
add_page(tosa-passes Transforms/Passes.td -gen-pass-doc)
add_custom_target(carina-reference ALL DEPENDS ${pages})
