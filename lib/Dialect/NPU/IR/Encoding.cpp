//===- Encoding.cpp - What streams were encoded for -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Encoding.h"

#include "Syntax.h"
#include "carina/Dialect/Utils/Constants.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

static EncodingAttr getEncoding(Operation *op, const Kernel &kernel,
                                int64_t blockDepth) {
  TargetAttr target = findTarget(op);
  if (!target || !hasWeights(kernel.kind))
    return nullptr;
  MLIRContext *context = op->getContext();
  bool isDepthwise = kernel.kind == KernelKind::Depthwise;
  bool strided = target.getHardware().weightFormat.followsStride;
  return EncodingAttr::get(
      context, target.getAccelerator(), blockDepth, kernel.traversal,
      kernel.ofm.depth, isDepthwise ? 0 : kernel.ifmDepth,
      kernel.ifmFormat.bits,
      DenseI64ArrayAttr::get(context, {kernel.y.taps, kernel.x.taps}),
      DenseI64ArrayAttr::get(context, {kernel.y.dilation, kernel.x.dilation}),
      DenseI64ArrayAttr::get(context, {strided ? kernel.y.stride : 1,
                                       strided ? kernel.x.stride : 1}));
}

EncodingAttr npu::getNeededEncoding(PassOp pass, const Fusion &fusion) {
  ScheduleAttr schedule = pass.getScheduleAttr();
  Kernel kernel = fusion.getKernel();
  kernel.traversal = schedule.getBlocking().getTraversal();
  kernel.ofm.depth =
      splitEvenly(kernel.ofm.depth, schedule.getSlice()).front().size();
  return getEncoding(pass, kernel, schedule.getBlocking().getShape().depth);
}

EncodingAttr npu::getNeededEncoding(ComputeOp op) {
  // Not `getKernel`, which follows views before their order is verified.
  Kernel kernel;
  kernel.kind = op.getKind();
  kernel.ofm = op.getOfm().getType().getMapShape();
  kernel.ifmDepth = op.getIfm().getType().getMapShape().depth;
  kernel.ifmFormat.bits = op.getIfm().getType().getBits();
  kernel.y = op.getWindow().getAxis(0);
  kernel.x = op.getWindow().getAxis(1);
  kernel.traversal = op.getBlocking().getTraversal();
  return getEncoding(op, kernel, op.getBlocking().getShape().depth);
}

//===----------------------------------------------------------------------===//
// What is encoded
//===----------------------------------------------------------------------===//

WeightTensor npu::viewWeights(ConvOp conv, std::vector<uint8_t> &storage) {
  ArrayRef<uint8_t> bytes = storage.empty()
                                ? getBytes(conv.getWeights(), storage)
                                : ArrayRef(storage);
  return {
      .values = {reinterpret_cast<const int8_t *>(bytes.data()), bytes.size()},
      .depthwise = conv.isDepthwise(),
      .outputs = getMapShape(conv.getResult()).depth,
      .height = conv.getWindow().getKernel()[0],
      .width = conv.getWindow().getKernel()[1],
      .inputs = conv.isDepthwise() ? 1 : getMapShape(conv.getInput()).depth,
      .zeroPoint = conv.getWeightZp()};
}

std::vector<ChannelScale> npu::getChannelScales(const Fusion &fusion) {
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
  return scales;
}

Streams npu::encodeScales(const Accelerator &accelerator, const Fusion &fusion,
                          ScheduleAttr schedule) {
  std::vector<ChannelScale> scales = getChannelScales(fusion);
  Kernel kernel = fusion.getKernel();
  Streams streams;
  for (Span channels : splitEvenly(scales.size(), schedule.getSlice()))
    for (int64_t stream = 0; stream < accelerator.weightFormat.scaleStreams;
         ++stream)
      streams.append(accelerator.encodeScales(
          kernel, schedule.getBlocking().getShape().depth, scales,
          {channels.begin, channels.end, stream}));
  return streams;
}

/// Saved files hold these hashes, so what goes into one cannot change.
uint64_t npu::getDigest(const Fusion &fusion, EncodedWeightsAttr weights,
                        EncodedScalesAttr scales) {
  auto conv = cast<ConvOp>(fusion.core);
  std::vector<llvm::support::little64_t> words;
  auto add = [&](int64_t word) { words.emplace_back(word); };
  std::vector<uint8_t> storage;
  for (ElementsAttr data :
       {conv.getWeights(), weights.getData(), scales.getData()})
    add(int64_t(llvm::xxh3_64bits(getBytes(data, storage))));
  add(conv.getWeightZp());
  for (const ChannelScale &scale : getChannelScales(fusion)) {
    add(scale.bias);
    add(int64_t(scale.multiplier) << 8 | scale.shift);
  }
  llvm::for_each(weights.getBounds().asArrayRef(), add);
  llvm::for_each(scales.getBounds().asArrayRef(), add);
  return llvm::xxh3_64bits(
      ArrayRef(reinterpret_cast<const uint8_t *>(words.data()),
               words.size() * sizeof(int64_t)));
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

/// The parameters by the names that users know them by.
static SmallVector<std::pair<StringRef, std::string>>
describe(EncodingAttr encoding) {
  auto pair = [](ArrayRef<int64_t> sizes) {
    return llvm::formatv("{0}x{1}", sizes[0], sizes[1]).str();
  };
  return {{"accelerator", encoding.getAccelerator().str()},
          {"block depth", std::to_string(encoding.getBlockDepth())},
          {"traversal", stringifyTraversal(encoding.getTraversal()).str()},
          {"slice depth", std::to_string(encoding.getOutputs())},
          {"input depth", encoding.getInputs()
                              ? std::to_string(encoding.getInputs())
                              : "depthwise"},
          {"input width in bits", std::to_string(encoding.getIfmBits())},
          {"kernel", pair(encoding.getKernel())},
          {"dilation", pair(encoding.getDilation())},
          {"stride", pair(encoding.getStride())}};
}

static LogicalResult compare(Operation *op, EncodingAttr recorded,
                             EncodingAttr needed, StringRef remedy) {
  if (recorded == needed)
    return success();
  if (!needed)
    return op->emitOpError("has an encoding, but is no convolution");
  InFlightDiagnostic error = op->emitOpError("has weights that were encoded");
  StringRef joint = " for ";
  for (auto [was, is] : llvm::zip_equal(describe(recorded), describe(needed)))
    if (was != is)
      error << std::exchange(joint, ", and for ") << "the " << was.first << " "
            << was.second << ", which is now " << is.second;
  return error << "; " << remedy;
}

/// Whether the streams hold exactly what encoding the pass again would.
static bool holdSameValues(PassOp pass, const Fusion &fusion) {
  const Accelerator &accelerator = findTarget(pass).getHardware();
  ScheduleAttr schedule = pass.getScheduleAttr();
  std::vector<uint8_t> storage, source;
  Streams scales = encodeScales(accelerator, fusion, schedule);
  ArrayRef<int64_t> bounds = pass.getWeights()->getBounds();
  SmallVector<Span> slices =
      splitEvenly(fusion.getOutputShape().depth, schedule.getSlice());
  int64_t perSlice = accelerator.weightFormat.weightStreams;
  if (bounds.size() != slices.size() * perSlice + 1 ||
      !llvm::equal(pass.getScales()->getBounds().asArrayRef(), scales.bounds) ||
      !llvm::equal(getBytes(pass.getScales()->getData(), storage),
                   scales.bytes))
    return false;

  ArrayRef<uint8_t> bytes = getBytes(pass.getWeights()->getData(), storage);
  WeightTensor weights = viewWeights(cast<ConvOp>(fusion.core), source);
  WeightOrder order = getWeightOrder(fusion.getKernel(),
                                     schedule.getBlocking().getShape().depth,
                                     schedule.getBlocking().getTraversal());
  for (Span slice : slices) {
    for (int64_t stream = 0; stream < perSlice; ++stream) {
      int64_t begin = bounds.consume_front();
      if (!accelerator.holdsWeights(bytes.slice(begin, bounds.front() - begin),
                                    weights, order,
                                    {slice.begin, slice.end, stream}))
        return false;
    }
  }
  return true;
}

LogicalResult npu::verifyEncoding(PassOp pass, const Fusion &fusion) {
  constexpr StringLiteral remedy =
      "remove its 'weights' and 'scales', and run npu-encode-weights again";
  EncodedWeightsAttr weights = pass.getWeightsAttr();
  if (!weights || !findTarget(pass))
    return success();
  if (!weights.getEncoding()) {
    if (holdSameValues(pass, fusion))
      return success();
    return pass.emitOpError("has streams that were not encoded for this "
                            "convolution, schedule and target; ")
           << remedy;
  }
  if (failed(compare(pass, weights.getEncoding(),
                     getNeededEncoding(pass, fusion), remedy)))
    return failure();
  if (weights.getDigest() != getDigest(fusion, weights, pass.getScalesAttr()))
    return pass.emitOpError("has streams that were encoded from other weights, "
                            "biases or scales; ")
           << remedy;
  return success();
}

constexpr StringLiteral kEditEarlier =
    "make this change before npu-encode-weights";

LogicalResult npu::verifyEncoding(ComputeOp op) {
  auto recorded = op->getAttrOfType<EncodingAttr>(kEncodingAttrName);
  if (!recorded || !findTarget(op))
    return success();
  return compare(op, recorded, getNeededEncoding(op), kEditEarlier);
}

LogicalResult npu::verifyEncoding(ProgramOp program) {
  const Accelerator *accelerator = findAccelerator(program);
  if (!accelerator)
    return success();
  std::map<uint16_t, uint16_t> parameters;
  for (IssueOp issue : program.getOps<IssueOp>()) {
    SmallVector<Command> commands = issue.getCommands();
    for (const Command &command : commands)
      parameters[command.code] = command.parameter;
    auto recorded = issue->getAttrOfType<EncodingAttr>(kEncodingAttrName);
    if (!recorded)
      continue;
    auto conv = accelerator->readConvolution(commands.back(), parameters);
    if (failed(compare(issue, recorded,
                       conv
                           ? getEncoding(issue, conv->first, conv->second.depth)
                           : nullptr,
                       kEditEarlier)))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

ParseResult npu::parseWithEncoding(OpAsmParser &parser,
                                   NamedAttrList &attributes) {
  return parser.parseOptionalAttrDict(attributes);
}

/// Bytecode may record no encoding. It gains one as it becomes text, and so
/// before it can be edited.
void npu::printWithEncoding(OpAsmPrinter &printer, ComputeOp op,
                            DictionaryAttr) {
  NamedAttrList attributes(op->getDiscardableAttrDictionary());
  if (EncodingAttr needed = getNeededEncoding(op);
      needed && !attributes.get(kEncodingAttrName))
    attributes.set(kEncodingAttrName, needed);
  printer.printOptionalAttrDict(attributes);
}
