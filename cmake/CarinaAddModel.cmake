# carina_add_model(name MODEL file TARGET accelerator [CONFIG ini...] [OPTIONS flags...])
#
# Compiles the model as a build step, and adds the static library `name`, whose
# users include "name.h".
function(carina_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "MODEL;TARGET" "CONFIG;OPTIONS")
  if(NOT ARG_MODEL OR NOT ARG_TARGET OR ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: carina_add_model(name MODEL file "
      "TARGET accelerator [CONFIG ini...] [OPTIONS flags...])")
  endif()
  # That name stands for the built-in systems, which need no file.
  list(REMOVE_ITEM ARG_CONFIG Arm/vela.ini)
  set(inputs)
  foreach(file IN LISTS ARG_MODEL ARG_CONFIG)
    get_filename_component(file "${file}" ABSOLUTE)
    list(APPEND inputs "${file}")
  endforeach()
  set(arguments ${inputs})
  list(POP_FRONT arguments model)
  list(TRANSFORM arguments PREPEND --config=)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}-generated")
  add_custom_command(OUTPUT "${folder}/${name}.c" "${folder}/${name}.h"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND Carina::carina compile "${model}" --target=${ARG_TARGET}
      ${arguments} ${ARG_OPTIONS} --output-format=c -o "${folder}/${name}.c"
    DEPENDS ${inputs} Carina::carina
    COMMENT "Compiling ${ARG_MODEL} for ${ARG_TARGET}"
    VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.c" "${folder}/${name}.h")
  target_include_directories(${name} PUBLIC "${folder}")
endfunction()
