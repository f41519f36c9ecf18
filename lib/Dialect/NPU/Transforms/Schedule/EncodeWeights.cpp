//===- EncodeWeights.cpp - Attaches weight and scale streams --------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/WeightEncodings.h"
#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/Utils/Constants.h"

namespace carina::npu {
#define GEN_PASS_DEF_ENCODEWEIGHTSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

namespace {
/// Makes one resource for each distinct run of bytes.
class BlobPool {
public:
  explicit BlobPool(MLIRContext *context) : context(context) {}

  template <typename AttrT>
  AttrT get(const Streams &streams, auto... rest) {
    ElementsAttr blob = blobs.lookup(streams.bytes);
    if (!blob) {
      blob = getBlobAttr(context, AttrT::getMnemonic(), streams.bytes);
      std::vector<uint8_t> unused;
      blobs[getBytes(blob, unused)] = blob;
    }
    return AttrT::get(context, blob,
                      DenseI64ArrayAttr::get(context, streams.bounds), rest...);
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
  WalkResult walk = function.walk([&](PassOp pass) -> WalkResult {
    Fusion fusion = getFusion(pass);
    auto conv = dyn_cast<ConvOp>(fusion.core);
    if (!conv)
      return success();
    ScheduleAttr schedule = pass.getScheduleAttr();
    BlockingAttr blocking = schedule.getBlocking();
    if (!llvm::is_contained(
            accelerator.getTraversals(encodings.getWeights(conv)),
            blocking.getTraversal()))
      return emitError(pass.getLoc())
             << "these weights cannot be encoded as '"
             << stringifyTraversal(blocking.getTraversal()) << "'";
    passes.push_back(pass);
    requests.push_back(
        {encodings.getWeights(conv),
         getWeightOrder(fusion.getKernel(), blocking.getShape().depth,
                        blocking.getTraversal()),
         schedule.getSlice()});
    return success();
  });
  if (walk.wasInterrupted())
    return signalPassFailure();
  for (auto [pass, streams] :
       llvm::zip_equal(passes, encodings.getCache().encode(requests))) {
    Fusion fusion = getFusion(pass);
    auto scales = pool.get<EncodedScalesAttr>(
        encodeScales(accelerator, fusion, pass.getScheduleAttr()));
    auto weights = pool.get<EncodedWeightsAttr>(
        *streams, getNeededEncoding(pass, fusion), uint64_t(0));
    pass.setScalesAttr(scales);
    pass.setWeightsAttr(EncodedWeightsAttr::get(
        &getContext(), weights.getData(), weights.getBounds(),
        weights.getEncoding(), getDigest(fusion, weights, scales)));
  }
}
