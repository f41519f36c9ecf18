# mlir-opt has MLIR and LLVM as shared libraries. The plugin must use those, so
# it links Carina's archives as files, without what they depend on.
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  return()
endif()
add_library(CarinaPlugin MODULE Plugin.cpp)
carina_define_version(Plugin.cpp)
get_property(libraries GLOBAL PROPERTY CARINA_LIBRARIES)
add_dependencies(CarinaPlugin ${libraries})
list(TRANSFORM libraries REPLACE "(.+)" "$<TARGET_FILE:\\1>")
target_link_libraries(CarinaPlugin PRIVATE
  -Wl,--start-group ${libraries} -Wl,--end-group MLIR LLVM ZLIB::ZLIB)
set_target_properties(CarinaPlugin PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS CarinaPlugin DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT MLIR)
