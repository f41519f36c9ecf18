//===- SharedBytes.h - Bytes that are cheap to copy -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SUPPORT_SHAREDBYTES_H
#define CARINA_SUPPORT_SHAREDBYTES_H

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <vector>

namespace carina {

/// Bytes that never change. Copies have the same `data()`.
class SharedBytes {
public:
  SharedBytes(std::vector<uint8_t> bytes = {})
      : bytes(std::make_shared<const std::vector<uint8_t>>(std::move(bytes))) {}

  const uint8_t *data() const { return bytes->data(); }
  size_t size() const { return bytes->size(); }
  llvm::ArrayRef<uint8_t> get() const { return *bytes; }

private:
  std::shared_ptr<const std::vector<uint8_t>> bytes;
};

} // namespace carina

#endif // CARINA_SUPPORT_SHAREDBYTES_H
