carina_add_executable(carina-lsp-server MLIR carina-lsp-server.cpp
  LINK CarinaPipelines MLIRLspServerLib LLVMSupportLSP)
