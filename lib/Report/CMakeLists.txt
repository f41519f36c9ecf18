carina_add_library(CarinaReport
  Report.cpp

  LINK CarinaSimulator
)
