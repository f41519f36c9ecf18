//===- Profile.h - Layers and buffers, read off a stream --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A stream knows only operations and addresses. Stripes and slices of one layer
// are found by their having the same form and reading from the same layer, and
// buffers by following who last wrote each byte.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_SIMULATOR_PROFILE_H
#define CARINA_SIMULATOR_PROFILE_H

#include "carina/Simulator/Timeline.h"

namespace carina {

struct ProfiledLayer {
  /// A position in the file's `Origins::operators`; -1 if it has none.
  int64_t origin = -1;
  ethosu::KernelKind kind = ethosu::KernelKind::Conv;
  /// "CONV 3x3", for example.
  std::string description;
  ethosu::Shape output;
  int64_t inputDepth = 0;
  bool isBricked = false;
  /// Each map and stream once for each operation, without reads that repeat.
  int64_t bytesMoved = 0;
  int64_t weights = 0;
  int64_t weightBytes = 0;
};

struct ProfiledBuffer {
  enum Kind { Input, Output, State, Result, Rolling, Constants };

  Kind kind = Result;
  ethosu::Region region = ethosu::Region::Arena;
  int64_t begin = 0, end = 0;
  /// From its first write to its last read, in cycles.
  double from = 0, to = 0;
  /// The layer that makes it, or that reads the constants in it; else -1.
  int64_t layer = -1;
  /// The tensor's name, if the file has one for it.
  std::string name;
};

/// A result of one operation, in memory or in a chain.
struct ProfiledKernel {
  int64_t layer = 0, depth = 0;
  /// The same for all operations of the layer that make the same channels.
  int64_t slice = 0;
  /// Tells the results of one layer apart, such as those along a chain.
  int64_t member = 0;
};

/// CPU operators are not timed. Each gets a sliver of a cycle around `time`.
struct ProfiledCpuOperator {
  std::string name;
  double time = 0;
  /// An `Analysis` sets its number in the source, if the file has origins.
  int64_t sourceIndex = -1;
};

/// Bytes, counted once for each operation.
struct Traffic {
  int64_t mapsRead = 0, mapsWritten = 0, constantsRead = 0,
          constantsWritten = 0;
};

struct Profile {
  /// By region.
  std::array<Traffic, 3> traffic;
  std::vector<ProfiledKernel> kernels;
  std::vector<ProfiledCpuOperator> cpuOperators;
  std::vector<ProfiledLayer> layers;
  std::vector<ProfiledBuffer> buffers;
  /// The layer of each timed operation. That of a plain transfer is -1.
  std::vector<int64_t> operationLayers;
};

/// `estimate` is that of the file's programs, one after another.
llvm::Expected<Profile> makeProfile(const CompiledFile &file,
                                    const StreamEstimate &estimate);

} // namespace carina

#endif // CARINA_SIMULATOR_PROFILE_H
