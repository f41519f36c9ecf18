# The programs.
add_subdirectory(carina)
add_subdirectory(carina-opt)
add_subdirectory(carina-run)
add_subdirectory(carina-translate)
