# The programs.
add_subdirectory(carina)
add_subdirectory(carina-lsp-server)
add_subdirectory(carina-opt)
add_subdirectory(carina-run)
add_subdirectory(carina-translate)
add_subdirectory(carina-vela)
