//===- MockPixel.cpp - A library that hides OpenCL as a Pixel's does ------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include <dlfcn.h>

static void *driver = nullptr;

extern "C" void enableOpenCL() {
  driver = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
}

extern "C" void *loadOpenCLPointer(const char *name) {
  return driver ? dlsym(driver, name) : nullptr;
}
