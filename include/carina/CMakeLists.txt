add_subdirectory(Formats)
