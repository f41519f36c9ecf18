//===- TFLiteSubgraphs.cpp - Models of several subgraphs ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteSubgraphs.h"

#include "EthosUContainer.h"
#include "TFLiteWriter.h"
#include "carina/Support/EntryNames.h"

#include "llvm/ADT/Sequence.h"

#include <deque>

using namespace carina;
using namespace carina::container;
using namespace carina::tflite;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

std::vector<Entry> tflite::getEntries(const Model &model) {
  std::vector<Entry> entries;
  for (const auto *signature :
       toVector<const SignatureDef *>(model.signature_defs())) {
    StringRef key = toStringRef(signature->signature_key());
    entries.push_back(
        {key.empty() ? kDefaultEntryName.str() : key.str(),
         int32_t(std::min<uint32_t>(signature->subgraph_index(), INT32_MAX)),
         signature});
  }
  std::ranges::stable_sort(entries, {}, &Entry::subgraph);
  if (entries.empty() || entries.front().subgraph != 0)
    entries.insert(entries.begin(), {kDefaultEntryName.str()});
  return entries;
}

std::vector<std::string> tflite::getEntryNames(const Model &model) {
  std::vector<std::string> names;
  for (Entry &entry : getEntries(model))
    names.push_back(std::move(entry.name));
  return names;
}

bool tflite::hasInput(const Model &model, const Entry &entry, StringRef name) {
  const SubGraph &graph = *model.subgraphs()->Get(entry.subgraph);
  for (int64_t input : toVector<int64_t>(graph.inputs()))
    if (input >= 0 && input < getSize(graph.tensors()) &&
        toStringRef(graph.tensors()->Get(input)->name()) == name)
      return true;
  return entry.signature &&
         llvm::any_of(toVector<const TensorMap *>(entry.signature->inputs()),
                      [&](const TensorMap *input) {
                        return toStringRef(input->name()) == name;
                      });
}

Expected<std::vector<int32_t>> tflite::getCallees(ArrayRef<uint8_t> file,
                                                  const Model &model,
                                                  const Operator &op) {
  Expected<const OperatorCode *> code = getOperatorCode(model, op);
  if (!code)
    return code.takeError();
  std::vector<flatbuffers::voffset_t> fields =
      getCalleeFields(getBuiltinOperator(**code));
  std::vector<int32_t> callees;
  if (fields.empty())
    return callees;
  const auto *options = static_cast<const flatbuffers::Table *>(
      op.builtin_options() ? op.builtin_options()
                           : static_cast<const void *>(op.builtin_options_2()));
  // The model's own check covers only the options that its schema declares.
  flatbuffers::Verifier verifier(file.data(), file.size());
  bool isSound = options && options->VerifyTableStart(verifier);
  for (flatbuffers::voffset_t field : fields) {
    isSound = isSound &&
              options->VerifyField<int32_t>(verifier, field, sizeof(int32_t));
    int32_t callee = isSound ? options->GetField<int32_t>(field, 0) : 0;
    if (callee < 1 || callee >= getSize(model.subgraphs()))
      return makeError("{0} names no subgraph that it could run",
                       getOperatorName(**code));
    callees.push_back(callee);
  }
  return callees;
}

namespace {
class Linker {
public:
  explicit Linker(ArrayRef<LinkedGraph> roots)
      : graphs(roots.begin(), roots.end()), writer({}, nullptr) {}

  Expected<std::vector<uint8_t>> link();

private:
  /// A file that is copied from.
  struct Source {
    const Model *model = nullptr;
    std::map<StringRef, ArrayRef<uint8_t>> metadata;
    /// Its memory plan, and where each subgraph's part starts. Empty unless it
    /// has one that fits.
    std::vector<uint32_t> plan;
    std::vector<size_t> starts;
    /// The numbers of the subgraphs that were linked as callees.
    std::map<int32_t, int32_t> numbers;
  };

  Error open(ArrayRef<uint8_t> file);
  Expected<int32_t> getNumber(ArrayRef<uint8_t> file, int32_t subgraph,
                              bool isInitializer);
  Expected<ModelWriter::Callees> resolveCallees(const LinkedGraph &graph);
  Error add(const LinkedGraph &graph);

  /// It grows while it is worked off.
  std::deque<LinkedGraph> graphs;
  std::map<const uint8_t *, Source> sources;
  /// By their content. Entries that share variables must set them up once.
  std::map<std::vector<uint8_t>, int32_t> initializers;
  std::vector<uint32_t> plan = std::vector<uint32_t>(kPlanHeaderWords);
  ModelWriter writer;
};
} // namespace

Error Linker::open(ArrayRef<uint8_t> file) {
  auto [entry, isNew] = sources.try_emplace(file.data());
  Source &source = entry->second;
  if (!isNew)
    return Error::success();
  if (Error error = readModel(file).moveInto(source.model))
    return error;
  if (Error error = checkSurroundings(file, *source.model))
    return error;
  for (const auto *item : toVector<const Metadata *>(source.model->metadata()))
    source.metadata[toStringRef(item->name())] =
        cantFail(getBufferData(file, *source.model, item->buffer()));
  size_t end = kPlanHeaderWords;
  for (const SubGraph *subgraph : *source.model->subgraphs())
    source.starts.push_back(
        std::exchange(end, end + getSize(subgraph->tensors())));
  std::vector<uint32_t> words = toWords(source.metadata[kPlanMetadata]);
  if (words.size() >= end && words[0] == kPlanVersion &&
      words[2] == end - kPlanHeaderWords)
    source.plan = std::move(words);
  return Error::success();
}

Expected<int32_t> Linker::getNumber(ArrayRef<uint8_t> file, int32_t subgraph,
                                    bool isInitializer) {
  Source &source = sources.at(file.data());
  auto next = int32_t(graphs.size());
  auto [entry, isNew] = source.numbers.try_emplace(subgraph, next);
  if (!isNew)
    return entry->second;
  if (isInitializer && sources.size() > 1) {
    ModelWriter alone(file, source.model);
    alone.normaliseVariableOptions();
    alone.copyGraph(*source.model->subgraphs()->Get(subgraph));
    Expected<std::vector<uint8_t>> content = alone.finish();
    if (!content)
      return content.takeError();
    entry->second = initializers.try_emplace(*content, next).first->second;
  }
  if (entry->second == next)
    graphs.push_back({file, subgraph});
  return entry->second;
}

Expected<ModelWriter::Callees>
Linker::resolveCallees(const LinkedGraph &graph) {
  const Model &model = *sources.at(graph.file.data()).model;
  ModelWriter::Callees resolved = graph.callees;
  for (auto [index, op] : llvm::enumerate(toVector<const Operator *>(
           model.subgraphs()->Get(graph.subgraph)->operators()))) {
    if (resolved.contains(int64_t(index)))
      continue;
    Expected<std::vector<int32_t>> callees = getCallees(graph.file, model, *op);
    if (!callees)
      return callees.takeError();
    std::string name = getOperatorName(*cantFail(getOperatorCode(model, *op)));
    // These have a list of subgraphs, which cannot be renumbered in place.
    if ((name == "STABLEHLO_CASE" || name == "STABLEHLO_CUSTOM_CALL") &&
        getSize(model.subgraphs()) > 1)
      return makeError("a subgraph with {0} cannot be compiled beside others",
                       name);
    for (int32_t callee : *callees)
      if (Error error = getNumber(graph.file, callee, name == "CALL_ONCE")
                            .moveInto(resolved[int64_t(index)].emplace_back()))
        return error;
  }
  return resolved;
}

Error Linker::add(const LinkedGraph &graph) {
  Source &source = sources.at(graph.file.data());
  if (graph.subgraph < 0 ||
      graph.subgraph >= getSize(source.model->subgraphs()))
    return makeError("subgraph {0} does not exist", graph.subgraph);
  Expected<ModelWriter::Callees> callees = resolveCallees(graph);
  if (!callees)
    return callees.takeError();
  size_t number = writer.getNumGraphs();
  const SubGraph &subgraph = *source.model->subgraphs()->Get(graph.subgraph);
  writer.setSource(graph.file, source.model);
  writer.copyGraph(subgraph, std::move(*callees));

  for (int64_t index : llvm::seq(getSize(subgraph.tensors()))) {
    int64_t offset =
        source.plan.empty()
            ? kUnplanned
            : int32_t(source.plan[source.starts[graph.subgraph] + index]);
    if (offset + graph.shift > INT32_MAX)
      return makeError("the arena takes 2 GiB or more");
    plan.push_back(offset < 0 ? offset : offset + graph.shift);
  }
  if (graph.signature) {
    SignatureDefT signature;
    graph.signature->UnPackTo(&signature);
    signature.subgraph_index = number;
    writer.addSignature(signature);
  }
  if (auto origins = source.metadata.find(getOriginsName(graph.subgraph));
      origins != source.metadata.end())
    writer.addMetadata(getOriginsName(number), origins->second);
  return Error::success();
}

Expected<std::vector<uint8_t>> Linker::link() {
  for (const LinkedGraph &graph : graphs)
    if (Error error = open(graph.file))
      return error;
  while (writer.getNumGraphs() < graphs.size())
    if (Error error = add(graphs[writer.getNumGraphs()]))
      return error;

  Source &first = sources.at(graphs.front().file.data());
  writer.setSource(graphs.front().file, first.model);
  writer.copyMetadata();
  plan[0] = kPlanVersion;
  plan[1] = writer.getNumGraphs();
  plan[2] = writer.getNumTensors();
  std::vector<uint8_t> bytes = toBytes(plan);
  if (!first.plan.empty())
    writer.addMetadata(kPlanMetadata, bytes);
  if (first.metadata.contains(kSystemMetadata))
    writer.addMetadata(kSystemMetadata, first.metadata[kSystemMetadata]);
  return writer.finish();
}

Expected<std::vector<uint8_t>>
tflite::linkGraphs(ArrayRef<LinkedGraph> graphs) {
  return Linker(graphs).link();
}
