//===- U55.h - The U55 behind the interface ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_ETHOSU_U55_H
#define CARINA_TEST_UNIT_ETHOSU_U55_H

#include "EthosU/U55/Npu.h"

inline const carina::ethosu::u55::Npu &getU55(llvm::StringRef name) {
  return static_cast<const carina::ethosu::u55::Npu &>(
      *carina::ethosu::Accelerator::fromName(name));
}

#endif // CARINA_TEST_UNIT_ETHOSU_U55_H
