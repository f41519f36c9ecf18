carina_embed_text(selftest.c.mustache)
carina_add_library(CarinaBoard
  Comparison.cpp
  DriverCall.cpp
  Fit.cpp
  Log.cpp
  SelfTest.cpp
  SelfTestSource.cpp

  LINK CarinaReport
)
