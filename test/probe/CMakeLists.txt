carina_add_executable(carina-ethosu-probe Probe.cpp LINK CarinaEthosU CarinaSimulator)
target_include_directories(carina-ethosu-probe PRIVATE ${PROJECT_SOURCE_DIR}/lib)
