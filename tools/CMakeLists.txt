# The programs.
add_subdirectory(carina)
