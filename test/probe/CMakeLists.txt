carina_add_executable(carina-ethosu-probe Probe.cpp LINK CarinaEthosU CarinaSimulator)
