//===- EthosUGraphs.cpp - Compiled files of several subgraphs -------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Each subgraph is written and read as a file of its own.
//
//===----------------------------------------------------------------------===//

#include "EthosUContainer.h"
#include "carina/Formats/Firmware.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"

#include <deque>

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

/// Each is copied when it is read, and so is all that it calls.
static constexpr int64_t kMaxSubgraphs = 1024;
static constexpr int kMaxCallDepth = 32;

Expected<std::vector<uint8_t>>
carina::writeCompiledGraphs(ArrayRef<CompiledFile> graphs, bool withOrigins) {
  if (graphs.size() == 1)
    return writeCompiledFile(graphs.front(), withOrigins);
  std::deque<std::vector<uint8_t>> files;
  std::vector<tflite::LinkedGraph> linked;
  for (const CompiledFile &graph : graphs) {
    if (Error error = writeCompiledFile(graph, withOrigins)
                          .moveInto(files.emplace_back()))
      return error;
    linked.push_back({files.back(), 0, nullptr, graph.origin});
    if (graph.isEntry)
      linked.back().signature =
          getEntries(*cantFail(tflite::readModel(files.back())))
              .front()
              .signature;
    for (auto [index, op] : llvm::enumerate(graph.operators))
      if (!op.callees.empty())
        linked.back().callees[int64_t(index)] = op.callees;
  }
  return tflite::linkGraphs(linked);
}

std::vector<std::string> carina::getCompiledEntries(ArrayRef<uint8_t> file) {
  auto model = llvm::expectedToOptional(tflite::readModel(file));
  if (model)
    return getEntryNames(**model);
  auto source = isCSource(file) ? llvm::expectedToOptional(readCSource(file))
                                : std::nullopt;
  return {source && !source->signatureKey.empty() ? source->signatureKey
                                                  : kDefaultEntryName.str()};
}

Expected<CompiledFile> carina::readCompiledGraph(ArrayRef<uint8_t> file,
                                                 int32_t subgraph) {
  Expected<std::vector<uint8_t>> alone =
      tflite::extractSubgraph(file, subgraph);
  return alone ? container::readFirstGraph(*alone, /*mayBeShifted=*/true)
               : alone.takeError();
}

Expected<CompiledFile> carina::readCompiledEntry(ArrayRef<uint8_t> file,
                                                 StringRef name) {
  std::vector<std::string> names = getCompiledEntries(file);
  Expected<size_t> picked = findEntry(names, name);
  if (!picked || names.size() == 1)
    return picked ? readCompiledFile(file) : picked.takeError();
  tflite::Entry entry = getEntries(*cantFail(tflite::readModel(file)))[*picked];
  auto alone = tflite::extractSubgraph(file, entry.subgraph, entry.signature);
  return alone ? container::readFirstGraph(*alone) : alone.takeError();
}

/// All that can be said of a subgraph whose inputs are no arrays.
static CompiledFile listOperators(const tflite::Model &model,
                                  const tflite::SubGraph &subgraph) {
  CompiledFile graph;
  graph.name = tflite::toStringRef(subgraph.name());
  for (const auto *op :
       tflite::toVector<const tflite::Operator *>(subgraph.operators())) {
    auto code = llvm::expectedToOptional(getOperatorCode(model, *op));
    graph.operators.push_back(
        {.name = code ? getOperatorName(**code) : "unknown"});
  }
  return graph;
}

/// Also refuses subgraphs that call each other without end.
static Error findCallees(ArrayRef<uint8_t> file, const tflite::Model &model,
                         std::vector<CompiledFile> &graphs) {
  for (auto [graph, subgraph] : llvm::zip_equal(graphs, *model.subgraphs()))
    for (auto [op, original] : llvm::zip_equal(
             graph.operators,
             tflite::toVector<const tflite::Operator *>(subgraph->operators())))
      if (Error error = getCallees(file, model, *original).moveInto(op.callees))
        return error;
  std::vector<int> depths(graphs.size());
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (auto [index, graph] : llvm::enumerate(graphs))
      for (const FileOperator &op : graph.operators)
        for (int32_t callee : op.callees) {
          if (depths[index] == kMaxCallDepth)
            return makeError("its subgraphs call each other more than {0} deep",
                             kMaxCallDepth);
          hasChanged |= depths[callee] <= depths[index];
          depths[callee] = std::max(depths[callee], depths[index] + 1);
        }
  return Error::success();
}

Expected<std::vector<CompiledFile>>
carina::readCompiledGraphs(ArrayRef<uint8_t> file) {
  std::vector<CompiledFile> graphs;
  if (Error error = readCompiledFile(file).moveInto(graphs.emplace_back()))
    return error;
  if (!llvm::is_contained(graphs.front().getOperatorsElsewhere(),
                          container::kOperatorName) &&
      (graphs.front().getPrograms().empty() ||
       getCompiledEntries(file).size() == 1))
    return graphs;
  const tflite::Model &model = *cantFail(tflite::readModel(file));
  if (model.subgraphs()->size() > kMaxSubgraphs)
    return makeError("it has {0} subgraphs, but at most {1} are allowed",
                     model.subgraphs()->size(), kMaxSubgraphs);
  for (int32_t index = 1; index < tflite::getSize(model.subgraphs()); ++index) {
    CompiledFile listed = listOperators(model, *model.subgraphs()->Get(index));
    Expected<CompiledFile> graph = readCompiledGraph(file, index);
    if (!graph && llvm::any_of(listed.operators, [](const FileOperator &op) {
          return op.name == container::kOperatorName;
        }))
      return makeError("subgraph {0}: {1}", index, toString(graph.takeError()));
    graphs.push_back(
        llvm::expectedToOptional(std::move(graph)).value_or(listed));
    graphs.back().isEntry = false;
    graphs.back().source.clear();
  }
  if (Error error = tflite::checkSurroundings(file, model))
    return error;
  for (const tflite::Entry &entry : getEntries(model)) {
    graphs[entry.subgraph].name = entry.name;
    graphs[entry.subgraph].isEntry = true;
  }
  if (Error error = findCallees(file, model, graphs))
    return error;
  return graphs;
}

Error carina::completeGraphs(std::vector<CompiledFile> &graphs) {
  if (graphs.size() == 1)
    return Error::success();
  auto file = writeCompiledGraphs(graphs, /*withOrigins=*/true);
  return file ? readCompiledGraphs(*file).moveInto(graphs) : file.takeError();
}

CompiledFile carina::joinGraphs(ArrayRef<CompiledFile> graphs) {
  CompiledFile joined = graphs.front();
  for (const CompiledFile &graph : graphs.drop_front()) {
    joined.source.clear();
    auto renumber = [first =
                         joined.tensors.size()](ArrayRef<size_t> positions) {
      std::vector<size_t> moved;
      for (size_t position : positions)
        moved.push_back(first + position);
      return moved;
    };
    llvm::append_range(joined.tensors, graph.tensors);
    llvm::append_range(joined.inputs, renumber(graph.inputs));
    llvm::append_range(joined.outputs, renumber(graph.outputs));
    for (FileOperator op : graph.operators) {
      op.inputs = renumber(op.inputs);
      op.outputs = renumber(op.outputs);
      joined.operators.push_back(std::move(op));
    }
    if (!joined.origins || !graph.origins)
      continue;
    for (int64_t origin : graph.origins->kernels)
      joined.origins->kernels.push_back(origin +
                                        std::ssize(joined.origins->operators));
    for (const std::string &name : graph.origins->operators)
      joined.origins->operators.push_back(graph.name + ": " + name);
    llvm::append_range(joined.origins->cpuReasons, graph.origins->cpuReasons);
    joined.origins->sourceOperators += graph.origins->sourceOperators;
  }
  return joined;
}
