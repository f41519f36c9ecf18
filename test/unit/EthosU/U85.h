//===- U85.h - Finds the U85 among the accelerators -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TEST_UNIT_ETHOSU_U85_H
#define CARINA_TEST_UNIT_ETHOSU_U85_H

#include "carina/EthosU/Accelerator.h"

inline bool isU85(const carina::ethosu::Accelerator &accelerator) {
  return accelerator.product == "Ethos_U85";
}

inline const carina::ethosu::Accelerator &getU85(int macs) {
  return *carina::ethosu::Accelerator::fromName("ethos-u85-" +
                                                std::to_string(macs));
}

#endif // CARINA_TEST_UNIT_ETHOSU_U85_H
