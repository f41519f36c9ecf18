# Stands in for the project when a test builds the wheel, so that nothing is
# compiled twice. It runs the install rules of the build in CARINA_BUILD_DIR.
cmake_minimum_required(VERSION 3.21)
project(Prebuilt NONE)
install(SCRIPT ${CARINA_BUILD_DIR}/cmake_install.cmake ALL_COMPONENTS)
