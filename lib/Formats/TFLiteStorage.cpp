//===- TFLiteStorage.cpp - How tensors are stored -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A sparse tensor is a tree with a level for each axis, and one more for each
// axis that is cut into blocks. On a dense level every node has all children. A
// sparse one lists those that exist, as in the CSR format.
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/TFLiteStorage.h"

#include "carina/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

using namespace carina;
using namespace carina::tflite;
using llvm::ArrayRef;
using llvm::Expected;

Expected<std::vector<uint8_t>> tflite::unpackInt4(ArrayRef<uint8_t> packed,
                                                  int64_t count) {
  if (int64_t bytes = (count + 1) / 2; std::ssize(packed) != bytes)
    return makeError("it needs {0} bytes, but its buffer has {1}", bytes,
                     packed.size());
  std::vector<uint8_t> elements(count);
  for (auto [index, element] : llvm::enumerate(elements))
    element = llvm::SignExtend32<4>(packed[index / 2] >> index % 2 * 4);
  return elements;
}

namespace {
/// How many children a node may have, and how far apart their elements lie.
struct Level {
  int64_t size, stride;
};
} // namespace

static Expected<std::vector<Level>>
getLevels(const SparsityParameters &sparsity, ArrayRef<int64_t> shape) {
  auto order = toVector<int64_t>(sparsity.traversal_order());
  auto blocked = toVector<int64_t>(sparsity.block_map());
  int64_t rank = std::ssize(shape), count = rank + std::ssize(blocked);
  if (count > 2 * rank || getSize(sparsity.dim_metadata()) != count ||
      !std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(count))))
    return makeError("its sparse format does not list each axis once");

  std::vector<Level> axes;
  for (auto [axis, size] : llvm::enumerate(shape))
    axes.push_back({size, llvm::product_of(shape.drop_front(axis + 1))});
  for (int64_t axis : blocked) {
    int64_t level = llvm::find(order, std::ssize(axes)) - order.begin();
    int64_t size = sparsity.dim_metadata()->Get(level)->dense_size();
    if (axis < 0 || axis >= rank || size < 1 || axes[axis].size % size)
      return makeError("its axis {0} cannot be divided into blocks of size {1}",
                       axis, size);
    axes.push_back({size, axes[axis].stride});
    axes[axis] = {axes[axis].size / size, axes[axis].stride * size};
  }
  std::vector<Level> levels;
  levels.reserve(count);
  for (int64_t axis : order)
    levels.push_back(axes[axis]);
  return levels;
}

static std::vector<int32_t> readList(SparseIndexVector type, const void *list) {
  switch (list ? type : SparseIndexVector::NONE) {
  case SparseIndexVector::Int32Vector:
    return toVector<int32_t>(static_cast<const Int32Vector *>(list)->values());
  case SparseIndexVector::Uint16Vector:
    return toVector<int32_t>(static_cast<const Uint16Vector *>(list)->values());
  case SparseIndexVector::Uint8Vector:
    return toVector<int32_t>(static_cast<const Uint8Vector *>(list)->values());
  default:
    return {};
  }
}

/// Where the children of the nodes at `offsets` start in the dense tensor.
static Expected<std::vector<int32_t>> descend(ArrayRef<int32_t> offsets,
                                              Level level,
                                              const DimensionMetadata &format) {
  std::vector<int32_t> children;
  if (bool isDense = format.format() == 0; isDense) {
    if (format.dense_size() != level.size)
      return makeError("its sparse format gives {0} entries to an axis of {1}",
                       format.dense_size(), level.size);
    for (int32_t offset : offsets)
      for (int64_t index = 0; index < level.size; ++index)
        children.push_back(offset + index * level.stride);
    return children;
  }

  std::vector<int32_t> ends =
      readList(format.array_segments_type(), format.array_segments());
  std::vector<int32_t> indices =
      readList(format.array_indices_type(), format.array_indices());
  if (ends.size() != offsets.size() + 1 || ends.front() != 0 ||
      !llvm::is_sorted(ends) || ends.back() != std::ssize(indices))
    return makeError(
        "the segments of its sparse format do not fit its indices");
  for (auto [offset, end] : llvm::zip_equal(offsets, llvm::drop_begin(ends))) {
    if (end - std::ssize(children) > level.size)
      return makeError("its sparse format repeats an index");
    while (std::ssize(children) < end) {
      int32_t index = indices[children.size()];
      if (index < 0 || index >= level.size)
        return makeError(
            "its sparse format has the index {0} on an axis of {1}", index,
            level.size);
      children.push_back(offset + index * level.stride);
    }
  }
  return children;
}

/// How many nodes a level has at most, going by the sizes of the file's lists.
/// This keeps a small file from taking much memory.
static int64_t countMostNodes(const SparsityParameters &sparsity,
                              int64_t values) {
  for (const DimensionMetadata *format : *sparsity.dim_metadata())
    values = std::max(values, std::ssize(readList(format->array_segments_type(),
                                                  format->array_segments())));
  return values;
}

Expected<std::vector<uint8_t>>
tflite::densify(const SparsityParameters &sparsity, const TensorInfo &info,
                ArrayRef<uint8_t> values) {
  Expected<std::vector<Level>> levels = getLevels(sparsity, info.shape);
  if (!levels)
    return levels.takeError();
  int64_t bytes = getElementBytes(info.type);
  int64_t most =
      levels->empty() ? 1 : countMostNodes(sparsity, values.size() / bytes);
  auto refuseValues = [&] {
    return makeError("its sparse format does not fit the {0} bytes of its "
                     "buffer",
                     values.size());
  };
  std::vector<int32_t> offsets = {0};
  for (auto [depth, level] : llvm::enumerate(*levels)) {
    const DimensionMetadata &format = *sparsity.dim_metadata()->Get(depth);
    if (format.format() == 0 && std::ssize(offsets) * level.size > most)
      return refuseValues();
    if (llvm::Error error = descend(offsets, level, format).moveInto(offsets))
      return error;
  }
  if (offsets.size() * bytes != values.size())
    return refuseValues();
  std::vector<uint8_t> dense(getByteSize(info));
  for (auto [index, offset] : llvm::enumerate(offsets))
    llvm::copy(values.slice(index * bytes, bytes), &dense[offset * bytes]);
  return dense;
}
