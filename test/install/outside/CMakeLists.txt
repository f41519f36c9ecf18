# A front end in another project, which knows Carina only as installed.
cmake_minimum_required(VERSION 3.20)
project(Outside C CXX)
find_package(Carina 0.1 REQUIRED)

add_executable(front-end FrontEnd.cpp)
target_link_libraries(front-end PRIVATE Carina::CarinaPipelines)

add_executable(register register.c)
set_target_properties(register PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(register PRIVATE Carina::CarinaCAPIDialects)
