add_subdirectory(Standalone)

carina_add_library(CarinaSupport
  Allocator.cpp
  Collisions.cpp
  Files.cpp
  FixedPoint.cpp
  InputLimits.cpp
  Names.cpp
  Nesting.cpp
  Options.cpp
  TensorInfo.cpp
  Text.cpp
  LINK CarinaStandaloneSupport
)
