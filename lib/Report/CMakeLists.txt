# The page and its script, as one string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  page/report.html page/report.js)
file(READ page/report.js script)
file(READ page/report.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/carina/Report/Page.inc
  CONTENT "R\"page(@page@)page\"" @ONLY)

carina_add_library(CarinaReport
  Advice.cpp
  Analysis.cpp
  CpuWork.cpp
  Growth.cpp
  PackageReport.cpp
  Page.cpp
  Report.cpp

  LINK CarinaSimulator
)
