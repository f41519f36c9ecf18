add_subdirectory(Conversion)
add_subdirectory(Dialect/NPU/IR)
add_subdirectory(Dialect/NPU/Transforms)
add_subdirectory(Formats)
