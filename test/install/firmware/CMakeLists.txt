# An application's build, which has no use for MLIR.
cmake_minimum_required(VERSION 3.20)
project(Firmware C)
find_package(Carina REQUIRED COMPONENTS Tools)
add_compile_options(-std=c99 -pedantic -Wall -Wextra -Werror)

carina_add_model(net MODEL ${MODEL} TARGET ${NPU}
  CONFIG Arm/vela.ini OPTIONS --optimise=Size --memory-mode=Shared_Sram)
add_executable(firmware firmware.c)
target_link_libraries(firmware PRIVATE net)

add_executable(compile-model ${EXAMPLES}/compile_model.c)
target_link_libraries(compile-model PRIVATE Carina::compiler)
add_executable(run-package ${EXAMPLES}/run_package.c)
target_link_libraries(run-package PRIVATE Carina::runtime)
