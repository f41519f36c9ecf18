# Each layer may use only those before it.
add_subdirectory(Support)
add_subdirectory(EthosU)
add_subdirectory(Formats)
add_subdirectory(Simulator)
add_subdirectory(Import)
add_subdirectory(Interpreter)
add_subdirectory(Report)
