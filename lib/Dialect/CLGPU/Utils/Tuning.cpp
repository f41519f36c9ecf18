//===- Tuning.cpp - Tiles that were measured on a device ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/CLGPU/Utils/Tuning.h"

#include "carina/Dialect/CLGPU/Utils/Layers.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"
#include "carina/Support/Json.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::clgpu;
using namespace mlir;
using llvm::divideCeilSigned;

static PlanAttr getPlan(ConvOp conv) {
  return conv->getParentOp()->getAttrOfType<PlanAttr>(kPlanAttrName);
}

std::string clgpu::getTuningKey(ConvOp conv) {
  // A file is for one device, so its keys name no family. Nor do they depend on
  // whether bytes are packed in words.
  PlanAttr plan = getPlan(conv);
  plan = PlanAttr::get(conv.getContext(), plan.getDeviceClass(), plan.getTier(),
                       plan.getHalf(), plan.getDot(), plan.getHalfSums(),
                       /*images=*/false, /*matrices=*/false,
                       /*subGroups=*/false, /*family=*/"");
  RankedTensorType weights = conv.getWeights().getType();
  if (conv.getWeightBits()) {
    SmallVector<int64_t> shape(weights.getShape());
    shape[3] = conv.getInput().getType().getDimSize(3);
    weights = weights.clone(
        shape, IntegerType::get(conv.getContext(), conv.getWeightBits()));
  }
  return llvm::formatv("{0} {1} {2} by {3} to {4} strides {5} dilations {6}",
                       plan, stringifyEnum(conv.getKind()),
                       conv.getInput().getType(), weights, conv.getType(),
                       llvm::iterator_range(conv.getStrides()),
                       llvm::iterator_range(conv.getDilations()));
}

void Tuning::applyTo(ModuleOp module) const {
  module.walk([&](ConvOp conv) {
    if (PlanAttr plan = getPlan(conv); !plan || plan.getTier() == Tier::Generic)
      return;
    if (auto found = tiles.find(getTuningKey(conv)); found != tiles.end())
      conv.setTileAttr(found->second);
  });
}

llvm::Expected<Tuning> Tuning::parse(StringRef json, MLIRContext *context) {
  llvm::Expected<llvm::json::Value> value = carina::parseJson(json);
  if (!value)
    return makeError("not a tuning file: {0}", toString(value.takeError()));
  llvm::json::Path::Root root("the tuning file");
  llvm::json::ObjectMapper fields(*value, root);
  int64_t version = 0;
  if (!fields || !fields.map("version", version))
    return root.getError();
  if (version != kVersion)
    return makeError("the tuning file has version {0}, but only version {1} "
                     "can be read; remove it and tune again",
                     version, kVersion);
  Tuning tuning;
  std::map<std::string, std::string> texts;
  if (!fields.map("device", tuning.device) || !fields.map("tiles", texts))
    return root.getError();
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  for (const auto &[key, text] : texts) {
    tuning.tiles[key] =
        dyn_cast_if_present<TileAttr>(parseAttribute(text, context));
    if (!tuning.tiles[key])
      return makeError("'{0}' is not a valid tile", text);
  }
  return tuning;
}

FailureOr<Tuning> Tuning::load(StringRef path, MLIRContext *context) {
  auto bytes = readFile(path);
  if (!bytes)
    return emitError(UnknownLoc::get(context)) << toString(bytes.takeError());
  auto tuning = parse(llvm::toStringRef(*bytes), context);
  if (!tuning)
    return emitError(FileLineColLoc::get(context, path, 0, 0))
           << toString(tuning.takeError());
  return std::move(*tuning);
}

std::string Tuning::print() const {
  llvm::json::Object texts;
  for (const auto &[key, tile] : tiles)
    texts[key] = llvm::formatv("{0}", tile).str();
  return llvm::formatv("{0:2}\n", llvm::json::Value(llvm::json::Object{
                                      {"version", kVersion},
                                      {"device", device},
                                      {"tiles", std::move(texts)}}));
}

SmallVector<TileAttr> clgpu::getNeighbours(ConvOp conv, TileAttr tile) {
  // No device keeps more than this in registers.
  constexpr int64_t kMaxSums = 28, kMaxRepeat = 1024;
  bool isGPU = getPlan(conv).getDeviceClass() == DeviceClass::GPU;
  bool isDepthwise = conv.getKind() == ConvKind::Depthwise;
  int64_t columns = countColumns(conv);
  int64_t width =
      divideCeilSigned(conv.getType().getDimSize(3), tile.getLanes());
  llvm::SmallSetVector<TileAttr, 16> found;
  auto add = [&](int64_t pixels, int64_t vectors, int64_t repeat,
                 std::array<int64_t, 2> group) {
    pixels = std::clamp<int64_t>(pixels, 1, columns);
    vectors = std::clamp<int64_t>(vectors, 1, std::min(width, kMaxRepeat));
    repeat = std::clamp<int64_t>(
        repeat, 1, std::min(divideCeilSigned(columns, pixels), kMaxRepeat));
    if (pixels * (isDepthwise ? 1 : vectors) <= kMaxSums)
      found.insert(TileAttr::get(conv.getContext(), tile.getLanes(), vectors,
                                 pixels, repeat, false, group[0], group[1],
                                 tile.getSplit()));
  };

  int64_t pixels = tile.getPixels(), vectors = tile.getVectors(),
          repeat = tile.getRepeat();
  std::array group{tile.getGroupWidth(), tile.getGroupHeight()};
  // A CPU's work-item keeps its share of the row.
  auto reshape = [&](int64_t newPixels, int64_t newVectors) {
    add(newPixels, newVectors,
        isGPU ? repeat
              : divideCeilSigned(repeat * pixels,
                                 std::max<int64_t>(newPixels, 1)),
        group);
  };
  reshape(pixels * 2, vectors);
  reshape(pixels, vectors * 2);
  reshape(pixels / 2, vectors);
  reshape(pixels, vectors / 2);
  if (isGPU)
    for (int64_t items : {128, 32, 256, 64})
      for (int64_t across : {4, 16})
        add(pixels, vectors, repeat, {across, items / across});
  reshape(pixels * 2, vectors / 2);
  reshape(pixels / 2, vectors * 2);
  add(pixels, vectors, repeat * 4, group);
  add(pixels, vectors, repeat / 4, group);
  for (int64_t step : {1, -1}) {
    reshape(pixels + step, vectors);
    reshape(pixels, vectors + step);
  }
  // Narrower vectors leave fewer lanes empty.
  if (int64_t lanes = tile.getLanes() / 2;
      lanes >= 4 && conv.getType().getDimSize(3) % tile.getLanes() != 0) {
    int64_t narrow = std::min(
        vectors * 2, divideCeilSigned(conv.getType().getDimSize(3), lanes));
    if (narrow <= kMaxSums)
      found.insert(TileAttr::get(conv.getContext(), lanes, narrow,
                                 std::max<int64_t>(pixels / 2, 1), repeat,
                                 false, group[0], group[1], tile.getSplit()));
  }
  found.remove(tile);
  return {found.begin(), found.end()};
}
