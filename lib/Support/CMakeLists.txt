carina_add_library(CarinaSupport
<<<<<<< Updated upstream
  FixedPoint.cpp
=======
  Files.cpp
  Npy.cpp
>>>>>>> Stashed changes
  Tensor.cpp
)
