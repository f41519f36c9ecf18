carina_add_executable(carina-vela MLIR carina-vela.cpp LINK CarinaDriver)
