//===- Stream.cpp - The list of simulated NPUs ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Stream.h"

#include "U55/Stream.h"
#include "U85/Stream.h"

using namespace carina;
using namespace carina::sim;

std::vector<int64_t> Memory::read(const FeatureMap &map) const {
  std::vector<int64_t> values;
  int64_t bytes = map.type.getBytes();
  for (int64_t pixel = 0; pixel < map.shape.height * map.shape.width; ++pixel) {
    for (int64_t channel = 0; channel < map.shape.depth; ++channel) {
      int64_t address = map.getAddress(pixel / map.shape.width,
                                       pixel % map.shape.width, channel);
      int64_t value = 0;
      for (int64_t byte = bytes; byte-- > 0;)
        value =
            value << 8 | spaces[static_cast<int>(map.space)][address + byte];
      values.push_back(
          map.type.isSigned ? llvm::SignExtend64(value, map.type.bits) : value);
    }
  }
  return values;
}

llvm::Expected<std::unique_ptr<Stream>>
Stream::decode(const NpuProgram &program) {
  // Each family knows its own programs, as the driver does, by a word.
  for (auto decodeOwn : {u55::decodeStream, u85::decodeStream})
    if (std::unique_ptr<Stream> stream = decodeOwn(program))
      return stream;
  return makeError("there is no simulator for {0}", program.accelerator->name);
}

llvm::Expected<std::unique_ptr<Stream>>
Stream::decodeLegal(const NpuProgram &program) {
  std::unique_ptr<Stream> stream;
  if (llvm::Error error = decode(program).moveInto(stream))
    return error;
  if (llvm::Error error = stream->checkDecoded())
    return error;
  if (llvm::Error error = stream->checkOperations())
    return error;
  return stream;
}
