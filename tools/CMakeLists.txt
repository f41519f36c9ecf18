# The programs.
add_subdirectory(carina)
add_subdirectory(carina-translate)
