//===- EncodeWeights.cpp - Attaches weight and scale streams --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"
#include "carina/Dialect/NPU/IR/Fusion.h"
#include "carina/Dialect/Utils/Constants.h"

namespace carina::npu {
#define GEN_PASS_DEF_ENCODEWEIGHTSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static Streams encodeScales(const Accelerator &accelerator,
                            const Fusion &fusion, int64_t slice) {
  std::vector<ChannelScale> scales;
  RescaleOp rescale = fusion.rescale;
  ElementsAttr attr = cast<ConvOp>(fusion.core).getBias();
  std::vector<int64_t> biases;
  if (attr.getElementType().isInteger(64))
    biases = getElements<int64_t>(attr);
  else
    llvm::append_range(biases, getElements<int32_t>(attr));
  for (int64_t bias : biases) {
    ChannelScale scale{bias};
    if (rescale) {
      size_t index = rescale.isPerChannel() ? scales.size() : 0;
      scale.multiplier = rescale.getMultipliers()[index];
      scale.shift = rescale.getShifts()[index];
    }
    scales.push_back(scale);
  }
  Streams streams;
  for (Span channels : splitEvenly(scales.size(), slice))
    for (int64_t core = 0; core < accelerator.cores; ++core)
      streams.append(encodeScaleStream(accelerator, scales,
                                       {channels.begin, channels.end, core}));
  return streams;
}

namespace {
/// Makes one resource for each distinct run of bytes.
class BlobPool {
public:
  explicit BlobPool(MLIRContext *context) : context(context) {}

  template <typename AttrT>
  AttrT get(const Streams &streams) {
    ElementsAttr blob = blobs.lookup(streams.bytes);
    if (!blob) {
      blob = getBlobAttr(context, AttrT::getMnemonic(), streams.bytes);
      std::vector<uint8_t> unused;
      blobs[getBytes(blob, unused)] = blob;
    }
    return AttrT::get(context, blob,
                      DenseI64ArrayAttr::get(context, streams.bounds));
  }

private:
  MLIRContext *context;
  DenseMap<ArrayRef<uint8_t>, ElementsAttr> blobs;
};

struct EncodeWeightsPass : npu::impl::EncodeWeightsPassBase<EncodeWeightsPass> {
  void runOnOperation() override;
};
} // namespace

void EncodeWeightsPass::runOnOperation() {
  func::FuncOp function = getOperation();
  if (failed(verifyLevel(function, Level::Scheduled)))
    return signalPassFailure();
  const Accelerator &accelerator = lookUpTarget(function)->getHardware();
  auto &encodings = getAnalysis<WeightEncodings>();

  BlobPool pool(&getContext());
  SmallVector<PassOp> passes;
  std::vector<EncodingRequest> requests;
  function.walk([&](PassOp pass) {
    Fusion fusion = getFusion(pass);
    auto conv = dyn_cast<ConvOp>(fusion.core);
    if (!conv)
      return;
    ScheduleAttr schedule = pass.getScheduleAttr();
    BlockingAttr blocking = schedule.getBlocking();
    passes.push_back(pass);
    requests.push_back(
        {encodings.getWeights(conv),
         getWeightOrder(fusion.getKernel(), blocking.getShape().depth,
                        blocking.getTraversal()),
         schedule.getSlice()});
    pass.setScalesAttr(pool.get<EncodedScalesAttr>(
        encodeScales(accelerator, fusion, schedule.getSlice())));
  });
  for (auto [pass, streams] :
       llvm::zip_equal(passes, encodings.getCache().encode(requests)))
    pass.setWeightsAttr(pool.get<EncodedWeightsAttr>(*streams));
}
