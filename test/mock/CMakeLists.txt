# What it does not define, the runtime finds in the real library behind it.
find_library(CARINA_OPENCL_LOADER NAMES libOpenCL.so.1 OpenCL REQUIRED)
add_library(mock-opencl MODULE MockOpenCL.cpp)
target_include_directories(mock-opencl SYSTEM PRIVATE ${CARINA_OPENCL_INCLUDE_DIR})
target_link_options(mock-opencl PRIVATE LINKER:--no-as-needed)
target_link_libraries(mock-opencl PRIVATE ${CARINA_OPENCL_LOADER} ${CMAKE_DL_LIBS})
add_library(mock-pixel MODULE MockPixel.cpp)
target_link_libraries(mock-pixel PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mock-opencl mock-pixel PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(interop-tests InteropTest.cpp)
target_include_directories(interop-tests SYSTEM PRIVATE ${CARINA_OPENCL_INCLUDE_DIR})
target_link_libraries(interop-tests PRIVATE carina-runtime GTest::gtest_main
  ${CARINA_OPENCL_LOADER} ${CMAKE_DL_LIBS})
