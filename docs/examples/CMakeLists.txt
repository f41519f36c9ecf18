set(schema ${PROJECT_SOURCE_DIR}/include/carina/Formats/TFLite.fbs)
set(model ${PROJECT_BINARY_DIR}/examples/tiny_cnn.tflite)
add_custom_command(OUTPUT ${model}
  COMMAND ${CARINA_FLATC} --binary -o ${PROJECT_BINARY_DIR}/examples ${schema}
    ${CMAKE_CURRENT_SOURCE_DIR}/tiny_cnn.json
  DEPENDS ${schema} tiny_cnn.json)
add_custom_target(carina-examples ALL DEPENDS ${model})

# A C program that links the runtime as an application would.
add_executable(run-package run_package.c)
target_link_libraries(run-package PRIVATE carina-runtime)
