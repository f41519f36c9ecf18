//===- Log.cpp - What a console has shown ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Board/Counters.h"

#include "carina/Support/Error.h"
#include "carina/Support/Printable.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace carina;
using namespace carina::board;
using llvm::StringRef;

static constexpr StringRef kPrefix = "carina: ";
static constexpr uint32_t kVersion = 1;

/// What the test said between each prefix and a checksum that fits.
static std::vector<StringRef> findMessages(StringRef text) {
  std::vector<StringRef> messages;
  for (StringRef part : llvm::drop_begin(llvm::split(text, kPrefix))) {
    auto [message, rest] = part.split(" #");
    uint32_t sum = 0;
    if (!rest.take_front(8).getAsInteger(16, sum) &&
        sum ==
            addToChecksum(kEmptyChecksum, llvm::arrayRefFromStringRef(message)))
      messages.push_back(message);
  }
  return messages;
}

/// The number behind ` key=`, or 0.
static uint32_t getValue(StringRef message, StringRef key) {
  StringRef rest = message.split((" " + key + "=").str()).second;
  uint32_t value = 0;
  return rest.consumeInteger(10, value) ? 0 : value;
}

static llvm::Expected<std::vector<Log>>
readRuns(llvm::ArrayRef<StringRef> messages) {
  std::vector<Log> runs;
  for (StringRef message : messages) {
    if (message.starts_with("begin ")) {
      if (uint32_t version = getValue(message, "version"); version != kVersion)
        return makeError("the log has version {0}, expected {1}", version,
                         kVersion);
      runs.push_back({.identity = getValue(message, "test"),
                      .layers = getValue(message, "layers")});
      continue;
    }
    if (runs.empty() || runs.back().hasEnded)
      continue;
    Log &run = runs.back();
    int64_t layer = -1;
    if (message.consume_front("stop: ")) {
      run.stop = makePrintable(message);
    } else if (message.consume_front("end ")) {
      run.hasEnded = true;
      run.hasFailed = message != "PASS";
    } else if (message.starts_with("model ") ||
               (message.consume_front("layer ") &&
                !message.consumeInteger(10, layer) && layer >= 0 &&
                layer < run.layers)) {
      Log::Row &row = run.rows[layer];
      row.firstWrongStep = getValue(message, "wrong");
      for (auto [name, counter] : llvm::zip_equal(kCounterNames, row.counters))
        counter = getValue(message, name);
    }
  }
  return runs;
}

static llvm::Expected<Log> readEvaluationKit(StringRef text) {
  static constexpr StringRef kEvents[] = {
      "ACTIVE", "(AXI0|SRAM)_RD_DATA_BEAT_RECEIVED",
      "(AXI0|SRAM)_WR_DATA_BEAT_WRITTEN", "(AXI1|EXT)_RD_DATA_BEAT_RECEIVED"};
  Log log = {.hasEnded = true};
  Counters &counters = log.rows[-1].counters;
  for (auto [event, counter] : llvm::zip_equal(kEvents, counters)) {
    // The unit or the line's end shows that the number is whole.
    llvm::Regex pattern(("NPU (ETHOSU_PMU_)?" + event +
                         "( cycles| beats)?: +([0-9]+)( cycles| beats|\r|\n)")
                            .str());
    llvm::SmallVector<StringRef> groups;
    if (uint64_t value = 0; pattern.match(text, &groups) &&
                            !groups.end()[-2].getAsInteger(10, value))
      counter = double(value);
  }
  if (counters.front() < 0)
    return makeError("the log has neither lines from 'carina selftest' nor a "
                     "whole 'NPU ACTIVE:' line");
  return log;
}

llvm::Expected<Log> Log::read(StringRef file, uint32_t identity) {
  std::string text = decodeText(file);
  std::vector<StringRef> messages = findMessages(text);
  if (messages.empty())
    return readEvaluationKit(text);
  llvm::Expected<std::vector<Log>> runs = readRuns(messages);
  if (!runs)
    return runs.takeError();
  if (runs->empty())
    return makeError(
        "the log lacks the line 'carina: begin'; record it from the start");
  llvm::erase_if(*runs,
                 [&](const Log &run) { return run.identity != identity; });
  if (runs->empty())
    return makeError("the log is from the self-test of another file");
  auto best = std::ranges::max_element(
      runs->rbegin(), runs->rend(), {}, [](const Log &run) {
        return run.isWhole() || run.isWrong() ? 2 : int(run.rows.contains(-1));
      });
  if (!best->rows.contains(-1))
    return best->stop.empty()
               ? makeError("the line 'carina: model' is cut off or damaged")
               : makeError("the self-test stopped: {0}", best->stop);
  return std::move(*best);
}

bool Log::isWrong() const {
  return hasFailed || !stop.empty() || llvm::any_of(rows, [](const auto &row) {
           return row.second.firstWrongStep;
         });
}

std::optional<int64_t> Log::findFirstWrongLayer() const {
  std::optional<int64_t> first;
  for (const auto &[layer, row] : rows)
    if (layer >= 0 && row.firstWrongStep &&
        (!first || row.firstWrongStep < rows.at(*first).firstWrongStep))
      first = layer;
  return first;
}
