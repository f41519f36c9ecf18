carina_add_library(CarinaReport
  PackageReport.cpp
  Report.cpp

  LINK CarinaSimulator
)
