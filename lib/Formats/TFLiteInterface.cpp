//===- TFLiteInterface.cpp - Quantised inputs and outputs -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteExcerpt.h"

#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"
#include "carina/Support/Error.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;
using llvm::Expected;

static Excerpt dropConversions(ArrayRef<uint8_t> file, const Model &model) {
  const SubGraph &graph = *model.subgraphs()->Get(0);
  auto operators = toVector<const Operator *>(graph.operators());
  Excerpt excerpt = {{},
                     toVector<int32_t>(graph.inputs()),
                     toVector<int32_t>(graph.outputs())};
  std::map<int32_t, int64_t> uses;
  for (const Operator *op : operators)
    for (int32_t input : toVector<int32_t>(op->inputs()))
      ++uses[input];
  for (int32_t output : excerpt.outputs)
    ++uses[output];
  auto converts = [&](int32_t real, int32_t quantised) {
    auto outer = llvm::expectedToOptional(getTensorInfo(model, real)),
         inner = llvm::expectedToOptional(getTensorInfo(model, quantised));
    if (!outer || !inner || !isFloat(outer->type) || inner->scales.empty() ||
        uses[real] != 1)
      return false;
    auto data = llvm::expectedToOptional(
        getBufferData(file, model, graph.tensors()->Get(quantised)->buffer()));
    return data && data->empty();
  };

  for (auto [index, op] : llvm::enumerate(operators)) {
    excerpt.operators.push_back(int64_t(index));
    auto code = llvm::expectedToOptional(getOperatorCode(model, *op));
    if (!code || getSize(op->inputs()) != 1 || getSize(op->outputs()) != 1)
      continue;
    BuiltinOperator kind = getBuiltinOperator(**code);
    bool isInput = kind == BuiltinOperator::QUANTIZE;
    int32_t real = op->inputs()->Get(0), quantised = op->outputs()->Get(0);
    if (!isInput)
      std::swap(real, quantised);
    std::vector<int32_t> &ends = isInput ? excerpt.inputs : excerpt.outputs;
    if ((!isInput && kind != BuiltinOperator::DEQUANTIZE) ||
        !llvm::is_contained(ends, real) || !converts(real, quantised) ||
        llvm::is_contained(ends, quantised) ||
        excerpt.standIns.contains(quantised))
      continue;
    llvm::replace(ends, real, quantised);
    excerpt.standIns[quantised] = real;
    excerpt.operators.pop_back();
  }
  return excerpt;
}

Expected<std::vector<uint8_t>>
tflite::quantiseInterface(ArrayRef<uint8_t> file, llvm::StringRef entry) {
  if (!hasIdentifier(file))
    return makeError("--io-type acts only on a TFLite model");
  Expected<const Model *> model = readModel(file);
  if (llvm::Error error =
          model ? checkSurroundings(file, **model) : model.takeError())
    return error;
  std::vector<Entry> entries = getEntries(**model);
  if (entries.size() == 1) {
    Excerpt excerpt = dropConversions(file, **model);
    if (excerpt.standIns.empty())
      return file.vec();
    return extractModel(file, excerpt);
  }
  if (entry.empty())
    return makeError("--io-type acts on one entry, but the model has {0}; pick "
                     "one with --entry",
                     listEntries(getEntryNames(**model)));
  Expected<size_t> picked = findEntry(getEntryNames(**model), entry);
  auto alone = picked ? extractSubgraph(file, entries[*picked].subgraph,
                                        entries[*picked].signature)
                      : picked.takeError();
  if (!alone)
    return alone;
  return extractModel(*alone,
                      dropConversions(*alone, *GetModel(alone->data())));
}
