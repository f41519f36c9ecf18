//===- InputLimits.cpp - The largest input that is read -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/InputLimits.h"

#include "carina/Support/Error.h"

using namespace llvm;

Error carina::checkFileSize(uint64_t bytes) {
  if (bytes > kMaxFileBytes)
    return createStringError(kFileTooLarge);
  return Error::success();
}

Error carina::checkExpansion(int64_t expanded, int64_t fileBytes) {
  if (expanded > getMaxExpansion(fileBytes))
    return makeError("the file's {0} bytes would expand to more than {1} MiB",
                     fileBytes, getMaxExpansion(fileBytes) >> 20);
  return Error::success();
}
