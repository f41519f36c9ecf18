//===- Player.cpp - What all NPUs do with a stream ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Player.h"

using namespace carina;
using namespace carina::sim;

static constexpr int64_t kWordBytes = 4;
/// The controller takes commands from its buffer in pieces of this size.
static constexpr int64_t kCommandStep = 16;
/// No operation gets more than this share of the effort.
static constexpr double kMaxTaskEffort = kMaxPlayingEffort / 8.0;

/// Whether the NPU reaches a space without a port.
static bool isInternal(Space space) { return space >= Space::Internal; }

/// Only an illegal transfer reads from within the NPU.
static Space getSource(const DmaOp &op) {
  return isInternal(op.source.space) ? Space::Constants : op.source.space;
}

Player::Player(const NpuProgram &program, llvm::ArrayRef<Step> steps,
               const ethosu::System &system, const FrontEnd &frontEnd,
               int64_t maxEffort)
    : kernels(scheduler), transfers(scheduler), program(program), steps(steps),
      system(system), frontEnd(frontEnd), maxEffort(maxEffort),
      ports{Port(frontEnd.buses[0], system.ports[0]),
            Port(frontEnd.buses[1], system.ports[1])},
      commands(scheduler, frontEnd.commandBuffer),
      transferData(scheduler, frontEnd.transferBuffer) {
  for (const Step &step : steps) {
    if (std::holds_alternative<KernelOp>(step.action))
      kernels.tasks.push_back({&step});
    const auto *op = std::get_if<DmaOp>(&step.action);
    if (!op)
      continue;
    Task sketch = {&step};
    auto rows = double(op->planes * op->rows), bytes = double(op->rowBytes);
    chargeBytes(sketch, getSource(*op), kRead, bytes, rows);
    chargeBytes(sketch, op->destination.space, kWrite, bytes, rows);
    admit(transfers.tasks.emplace_back(&step), sketch, rows);
  }
}

void Player::chargeBytes(Task &task, Space space, Direction direction,
                         double bytes, double repeats) const {
  if (isInternal(space))
    return;
  const Bus &bus = getBus(space);
  Traffic traffic;
  traffic.requests[direction] = std::ceil(bytes / double(bus.burstBytes));
  traffic.beats[direction] = std::ceil(bytes / double(bus.beatBytes));
  charge(task, space, traffic, repeats);
}

void Player::charge(Task &task, Space space, const Traffic &traffic,
                    double repeats) const {
  Traffic &total = task.traffic[getPortIndex(space)];
  for (Direction direction : {kRead, kWrite}) {
    total.requests[direction] += traffic.requests[direction] * repeats;
    total.beats[direction] += traffic.beats[direction] * repeats;
  }
}

void Player::admit(Task &task, const Task &sketch, double steps) {
  double effort = steps;
  for (const Traffic &traffic : sketch.traffic)
    effort += llvm::sum_of(traffic.requests);
  if (effort <= std::min(kMaxTaskEffort, double(maxEffort - result.effort))) {
    result.effort += int64_t(effort);
    return;
  }
  task = sketch;
  task.roughCycles = getBusyCycles(sketch).getBusy();
  ++result.roughOperations;
}

Process Player::fetchCommands() {
  double now = 0;
  for (Range rest = {0, std::ssize(program.commands) * kWordBytes};
       rest.size() > 0;) {
    Burst burst = takeBurst(rest, getBus(Space::Constants));
    co_await commands.hasRoom(burst.bytes, now);
    co_await scheduler.at(now);
    commands.filled.add(burst.bytes,
                        request(fetching, Space::Constants, kRead, burst, now));
  }
}

Process Player::issueCommands() {
  double now = 0;
  for (const Step &step : steps) {
    int64_t end = step.command.endWord * kWordBytes;
    while (commands.emptied.getCount() < end) {
      int64_t bytes = std::min(kCommandStep, end - commands.emptied.getCount());
      co_await commands.holds(bytes, now);
      now += frontEnd.cyclesPerWord * double(bytes) / kWordBytes;
      commands.emptied.add(bytes, now);
    }
    if (const auto *wait = std::get_if<Wait>(&step.action)) {
      Queue &queue = wait->isForDma ? transfers : kernels;
      co_await queue.finished.reach(queue.issued.getCount() - wait->unfinished,
                                    now);
      continue;
    }
    if (std::holds_alternative<Stop>(step.action))
      break;
    bool isTransfer = std::holds_alternative<DmaOp>(step.action);
    Queue &queue = isTransfer ? transfers : kernels;
    int64_t depth = isTransfer ? program.accelerator->transferQueue.depth
                               : program.accelerator->kernelQueue.depth;
    co_await queue.finished.reach(queue.issued.getCount() + 1 - depth, now);
    queue.tasks[queue.issued.getCount()].issued = now;
    queue.issued.add(1, now);
  }
  co_await kernels.finished.reach(kernels.issued.getCount(), now);
  co_await transfers.finished.reach(transfers.issued.getCount(), now);
  result.cycles = now;
}

Process Player::readTransfers() {
  double now = 0;
  for (int64_t index = 0; index < std::ssize(transfers.tasks); ++index) {
    Task &task = transfers.tasks[index];
    if (task.roughCycles)
      continue;
    co_await transfers.issued.reach(index + 1, now);
    co_await transfers.finished.reach(index, now);
    now += frontEnd.transferStart;
    const DmaOp &op = task.getTransfer();
    if (op.indices) {
      DmaOp list = {.rowBytes = op.rows * kWordBytes, .planes = op.planes};
      double end = now;
      for (TransferBursts bursts(list, *op.indices); !bursts.empty();) {
        Burst burst = bursts.take(getBus(op.indices->space));
        co_await scheduler.at(now);
        end = request(task, op.indices->space, kRead, burst, now);
      }
      now = end;
    }
    Space space = getSource(op);
    for (TransferBursts bursts(op, op.source); !bursts.empty();) {
      Burst burst = bursts.take(getBus(space));
      co_await transferData.hasRoom(burst.bytes, now);
      co_await scheduler.at(now);
      transferData.filled.add(burst.bytes,
                              request(task, space, kRead, burst, now));
    }
  }
}

Process Player::writeTransfers() {
  double now = 0;
  for (int64_t index = 0; index < std::ssize(transfers.tasks); ++index) {
    Task &task = transfers.tasks[index];
    co_await transfers.issued.reach(index + 1, now);
    double end = now + task.roughCycles.value_or(0);
    const DmaOp &op = task.getTransfer();
    bool isKept = isInternal(op.destination.space);
    for (TransferBursts bursts(op, op.destination);
         !task.roughCycles && !bursts.empty();) {
      Burst burst =
          bursts.take(getBus(isKept ? Space::Constants : op.destination.space));
      co_await transferData.holds(burst.bytes, now);
      if (isKept) {
        end = now;
      } else {
        co_await scheduler.at(now);
        end = request(task, op.destination.space, kWrite, burst, now);
      }
      transferData.emptied.add(burst.bytes, now);
    }
    now = end;
    transfers.finish(task, end);
  }
}

ethosu::KernelCycles Player::getBusyCycles(const Task &task) const {
  return {task.macCycles,
          task.outputCycles,
          {ports[0].getBusyCycles(task.traffic[0]),
           ports[1].getBusyCycles(task.traffic[1])}};
}

static int64_t countMacs(const KernelOp &op) {
  if (!ethosu::hasWeights(op.kind))
    return 0;
  // An illegal operation may be too large to count exactly.
  double macs = double(op.ofm.shape.getNumElements()) * op.y.taps * op.x.taps *
                (op.kind == KernelKind::Conv ? op.ifm.shape.depth : 1);
  return int64_t(std::min(macs, 1e15));
}

static void addBeats(const Task &task, StreamEstimate &estimate) {
  for (auto [beats, traffic] : llvm::zip_equal(estimate.beats, task.traffic)) {
    beats.read += traffic.beats[kRead];
    beats.written += traffic.beats[kWrite];
  }
}

/// Where operations of one queue overlap, the time counts to the earlier.
void Player::record(const Task &task, double &previousEnd) {
  TimedOperation &timed = result.operations.emplace_back();
  timed.command = task.step->command.index;
  timed.start = std::max(task.issued, previousEnd);
  timed.end = previousEnd = std::max(timed.start, task.finished);
  timed.busy = getBusyCycles(task);
  addBeats(task, result);
  Space written;
  if (const auto *op = std::get_if<DmaOp>(&task.step->action)) {
    timed.summary = summarise(*op);
    timed.isTransfer = true;
    timed.computes = op->indices.has_value();
    written = op->destination.space;
    result.dmaCycles += timed.end - timed.start;
    ++result.dmaTransfers;
  } else {
    timed.summary = summarise(task.getKernel());
    timed.macs = countMacs(task.getKernel());
    written = task.getKernel().ofm.space;
    result.kernelCycles += timed.end - timed.start;
    ++result.kernelOperations;
  }
  result.usesFastScratch |= written == Space::FastScratch;
}

StreamEstimate Player::play() {
  scheduler.add(fetchCommands());
  scheduler.add(issueCommands());
  scheduler.add(readTransfers());
  scheduler.add(writeTransfers());
  scheduler.run();
  assert(kernels.finished.getCount() == std::ssize(kernels.tasks) &&
         transfers.finished.getCount() == std::ssize(transfers.tasks) &&
         "the units wait for each other");

  addBeats(fetching, result);
  double kernelEnd = 0, transferEnd = 0;
  for (const Step &step : steps)
    if (std::holds_alternative<KernelOp>(step.action))
      record(kernels.tasks[result.kernelOperations], kernelEnd);
    else if (std::holds_alternative<DmaOp>(step.action))
      record(transfers.tasks[result.dmaTransfers], transferEnd);
  return std::move(result);
}
