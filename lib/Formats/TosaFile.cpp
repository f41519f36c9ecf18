//===- TosaFile.cpp - Checked access to a .tosa ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TosaFile.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Expected;

bool tosafile::hasIdentifier(ArrayRef<uint8_t> file) {
  constexpr size_t headerBytes = 8;
  // A line of MLIR may have the same letters in that place, but no zero.
  return file.size() >= headerBytes && GraphBufferHasIdentifier(file.data()) &&
         llvm::is_contained(file.take_front(headerBytes), 0);
}

template <typename Root>
static Expected<const Root *> readRoot(ArrayRef<uint8_t> file) {
  flatbuffers::Verifier verifier(
      file.data(),
      std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
      kMaxNesting, getMaxTables(file.size()));
  if (!verifier.VerifyBuffer<Root>(tosafile::GraphIdentifier()))
    return makeError("the TOSA file is truncated or damaged: its {0} bytes are "
                     "not a valid flatbuffer",
                     file.size());
  return flatbuffers::GetRoot<Root>(file.data());
}

static llvm::Error checkVersion(const tosafile::Version &version) {
  if (version.major_number() == 1 &&
      (version.minor_number() == 0 ||
       (version.minor_number() == 1 && version.draft())))
    return llvm::Error::success();
  return makeError("the file is TOSA {0}.{1}.{2}{3}; only 1.0 and drafts of "
                   "1.0 and 1.1 can be read",
                   version.major_number(), version.minor_number(),
                   version.patch_number(), version.draft() ? " draft" : "");
}

/// Any number of tensors and operators may point to the same name or data.
static llvm::Error checkSharing(const tosafile::Block &block,
                                size_t fileBytes) {
  using tosafile::getElements;
  auto getSize = [](const auto *list) -> int64_t {
    return list ? list->size() : 0;
  };
  int64_t bytes = 0;
  for (const tosafile::Tensor *tensor : getElements(block.tensors()))
    bytes += getSize(tensor->name()) + getSize(tensor->data()) +
             std::min<uint64_t>(tensor->size(), fileBytes);
  for (const tosafile::Operator *op : getElements(block.operators()))
    bytes += 32 * (getSize(op->inputs()) + getSize(op->outputs()));
  return checkExpansion(bytes, fileBytes);
}

Expected<const tosafile::Block *>
tosafile::readMainBlock(ArrayRef<uint8_t> file) {
  if (!hasIdentifier(file))
    return makeError("not a TOSA file: the identifier 'TOSA' is missing");
  // Other versions have other layouts, and would only look damaged.
  Expected<const AnyGraph *> start = readRoot<AnyGraph>(file);
  if (!start)
    return start.takeError();
  if (llvm::Error error = checkVersion(*(*start)->version()))
    return error;
  Expected<const Graph *> graph = readRoot<Graph>(file);
  if (!graph)
    return graph.takeError();

  const Block *main = nullptr;
  for (const Region *region : getElements((*graph)->regions()))
    for (const Block *block : getElements(region->blocks()))
      if (!main ||
          (getText(block->name()) == "main" && getText(main->name()) != "main"))
        main = block;
  if (!main)
    return makeError("the TOSA file has no graph");
  if (llvm::Error error = checkSharing(*main, file.size()))
    return error;
  return main;
}

Expected<const tosafile::Block *> tosafile::findBlock(ArrayRef<uint8_t> file,
                                                      llvm::StringRef name) {
  for (const Region *region : getElements(GetGraph(file.data())->regions()))
    for (const Block *block : getElements(region->blocks()))
      if (getText(region->name()) == name || getText(block->name()) == name) {
        if (llvm::Error error = checkSharing(*block, file.size()))
          return error;
        return block;
      }
  return makeError("there is no graph named '{0}'", name);
}

Expected<ArrayRef<uint8_t>> tosafile::getData(ArrayRef<uint8_t> file,
                                              const Tensor &tensor) {
  if (tensor.size() == 0)
    return tensor.data()
               ? ArrayRef(tensor.data()->data(), tensor.data()->size())
               : ArrayRef<uint8_t>();
  if (tensor.offset() > file.size() ||
      tensor.size() > file.size() - tensor.offset())
    return makeError("its {0} bytes at offset {1} lie outside the file",
                     tensor.size(), tensor.offset());
  return file.slice(tensor.offset(), tensor.size());
}
