//===- WeightCache.cpp - Encodes weights once -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Planning/WeightCache.h"

#include "carina/Dialect/NPU/Utils/Spans.h"

#include "llvm/Support/ThreadPool.h"

using namespace carina;
using namespace carina::npu;
using ethosu::Streams;

namespace {
struct Job {
  const EncodingRequest *request;
  ethosu::StreamChannels channels;
  Streams *destination;
  std::vector<uint8_t> stream;
};
} // namespace

std::vector<const Streams *>
WeightCache::encode(llvm::ArrayRef<EncodingRequest> requests) {
  std::vector<const Streams *> results;
  std::vector<Job> jobs;
  for (const EncodingRequest &request : requests) {
    const ethosu::WeightTensor &weights = request.weights;
    auto [entry, isNew] = encodings.try_emplace(
        {weights.values.data(),
         weights.depthwise,
         {weights.outputs, weights.height, weights.width, weights.inputs,
          weights.zeroPoint, request.slice},
         request.order});
    results.push_back(&entry->second);
    if (!isNew)
      continue;
    for (Span slice : splitEvenly(weights.outputs, request.slice))
      for (int64_t stream = 0; stream < accelerator.weightFormat.weightStreams;
           ++stream)
        jobs.push_back(
            {&request, {slice.begin, slice.end, stream}, &entry->second});
  }

  // Not LLVM's global pool, whose threads a forked process would wait for in
  // vain.
  llvm::DefaultThreadPool pool;
  for (Job &job : jobs)
    pool.async([&] {
      job.stream = accelerator.encodeWeights(job.request->weights,
                                             job.request->order, job.channels);
    });
  pool.wait();
  for (const Job &job : jobs)
    job.destination->append(job.stream);
  return results;
}
