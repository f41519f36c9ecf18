//===- Traffic.h - Requests, and the time that ports take -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_ETHOSU_COMMON_TRAFFIC_H
#define CARINA_LIB_ETHOSU_COMMON_TRAFFIC_H

#include "Pieces.h"

namespace carina::ethosu {

/// Reads or writes.
struct Traffic {
  double requests = 0, beats = 0, bytes = 0;

  Traffic operator*(double factor) const {
    return {requests * factor, beats * factor, bytes * factor};
  }
  Traffic &operator+=(const Traffic &other) {
    requests += other.requests;
    beats += other.beats;
    bytes += other.bytes;
    return *this;
  }
};

/// What the windows of the blocks read on one axis.
inline Span getWindowSpan(Span ofm, const Axis &axis, int64_t subKernels,
                          int64_t padding, Upscale upscale) {
  int64_t extents = (axis.taps - subKernels) * axis.dilation + subKernels;
  int64_t length = subKernels * (ofm.length - ofm.pieces) * axis.stride +
                   ofm.pieces * extents - padding;
  int64_t pieces = subKernels * ofm.pieces;
  // A window that starts between two inputs reads both.
  if (upscale != Upscale::None)
    length = ceilDiv(length + (axis.taps > 1 ? pieces - 1 : 0), 2);
  return {std::max(length, pieces), pieces};
}

/// The NPU's side of its ports.
struct Bus {
  Bus(int64_t beatBytes, int64_t burstBytes)
      : beatBytes(beatBytes), burstBytes(burstBytes),
        perBurst(1 / double(burstBytes)), perBeat(1 / double(beatBytes)) {}

  /// `runs` pieces that start at any multiple of `alignment`, which is a power
  /// of two. No request crosses a multiple of the burst.
  Traffic move(double bytes, double runs, int64_t alignment) const {
    auto count = [&](int64_t size) {
      return bytes + runs * double(size - std::min(size, alignment));
    };
    return {count(burstBytes) * perBurst, count(beatBytes) * perBeat, bytes};
  }

  LLVM_ATTRIBUTE_ALWAYS_INLINE Traffic move(const MapFormat &format,
                                            Access access) const {
    auto [rows, columns, channels] = access;
    int64_t size = format.bits / 8;
    auto pixels = double(rows.length) * double(columns.length);
    auto lines = double(rows.length) * double(columns.pieces);
    if (format.layout == Layout::NHCWB16) {
      auto bricks = double(ceilDiv(channels.length, kBrickDepth));
      return move(pixels * bricks * double(kBrickDepth * size), lines * bricks,
                  kAlignment);
    }
    int64_t pitch = format.getPitch(channels.length) * size;
    int64_t alignment = std::min(pitch & -pitch, kAlignment);
    bool isDense = channels.pieces == 1 && pitch == channels.length * size;
    if (isDense)
      return move(pixels * double(pitch), lines, alignment);
    int64_t bytes = channels.length * size;
    Traffic traffic =
        move(pixels * double((bytes + alignment - 1) & -alignment),
             pixels * double(channels.pieces), alignment);
    traffic.bytes = pixels * double(bytes);
    return traffic;
  }

  int64_t beatBytes, burstBytes;
  double perBurst, perBeat;
};

/// The ports to one memory, each of which has up to `own` writes in flight, and
/// twice as many reads.
struct PortRates {
  PortRates(const Memory &memory, int64_t own, int64_t ports = 1)
      : perPort(1 / double(memory.portsUsed > 0
                               ? std::min(memory.portsUsed, ports)
                               : ports)) {
    constexpr double kOwnLatency = 4;
    auto getShare = [](int64_t own, int64_t limit) {
      return 1 / double(limit > 0 ? std::min(own, limit) : own);
    };
    double period = double(memory.pulseOn + memory.pulseOff);
    double pauses = memory.pulseOn > 0 ? period / double(memory.pulseOn) : 1;
    readLatency = double(memory.readLatency) + kOwnLatency;
    writeLatency = double(memory.writeLatency) + kOwnLatency;
    perRead = perPort * pauses * getShare(2 * own, memory.maxReads);
    perWrite = perPort * pauses * getShare(own, memory.maxWrites);
    // An adapter finishes the burst that crosses its cap.
    perBeat = memory.beatsPerPulse > 0
                  ? period / double(roundUp(memory.beatsPerPulse, 8))
                  : 1 / memory.clockScale;
    perBeat *= perPort;
    isIdeal = memory.readLatency == 0 && memory.writeLatency == 0;
  }

  /// The time of a channel, without regard to the memory's bandwidth.
  double getReadChannel(const Traffic &reads) const {
    return std::max(reads.beats * perPort,
                    (reads.requests * readLatency + reads.beats * perPort) *
                        perRead);
  }
  double getWriteChannel(const Traffic &writes) const {
    return std::max(writes.beats * perPort,
                    (writes.requests * writeLatency + writes.beats * perPort) *
                        perWrite);
  }
  double getCycles(const Traffic &reads, const Traffic &writes) const {
    double beats = isIdeal ? std::max(reads.beats, writes.beats)
                           : reads.beats + writes.beats;
    return getMost(beats * perBeat, getReadChannel(reads),
                   getWriteChannel(writes));
  }

  double perPort, readLatency, writeLatency;
  /// The time of the memory for a beat, and 1 over the requests in flight.
  double perBeat, perRead, perWrite;
  /// Whether it serves a read and a write at once.
  bool isIdeal;
};

} // namespace carina::ethosu

#endif // CARINA_LIB_ETHOSU_COMMON_TRAFFIC_H
