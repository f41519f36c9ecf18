//===- Memory.cpp - Where the elements of buffers lie ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include "carina/Dialect/Utils/Constants.h"

#include "llvm/Support/Endian.h"

using namespace carina;
using namespace carina::interpreter;
using namespace carina::npu;
using namespace mlir;
using ethosu::kBrickDepth;

static constexpr int64_t kMaxBytes = int64_t{1} << 31;

static BufferType getType(Value buffer) {
  return cast<BufferType>(buffer.getType());
}

/// The channels that are stored side by side, pixel after pixel, within a row.
static int64_t getBrickDepth(BufferType type) {
  return type.getLayout() == ethosu::Layout::NHWC ? type.getShape().back()
                                                  : kBrickDepth;
}

static int64_t countRowElements(BufferType type) {
  return type.getShape()[1] *
         llvm::alignTo(type.getShape()[2], getBrickDepth(type));
}

static int64_t countBytes(BufferType type) {
  if (!type.isFeatureMap())
    return type.getShape()[0];
  int64_t rows =
      type.getRollingRows() ? type.getRollingRows() : type.getShape()[0];
  return rows * countRowElements(type) * type.getBits() / 8;
}

static void fillWithNoise(MutableArrayRef<uint8_t> bytes) {
  for (auto [index, byte] : llvm::enumerate(bytes))
    byte = uint32_t(index + 1) * 0x9e3779b1U >> 24;
}

llvm::Error Memory::allocate(func::FuncOp function) {
  auto ops = function.getOps<PlacedOpInterface>();
  auto getSpace = [](PlacedOpInterface op) {
    return llvm::to_underlying(op.getBuffer().getType().getSpace());
  };
  std::array<int64_t, 4> sizes = {}, bases = {};
  for (PlacedOpInterface op : ops)
    if (std::optional<int64_t> offset = op.getOffset())
      sizes[getSpace(op)] = std::max(
          sizes[getSpace(op)], *offset + countBytes(op.getBuffer().getType()));
  int64_t end = 0;
  for (auto [base, size] : llvm::zip_equal(bases, sizes))
    base = std::exchange(end, end + size);
  for (PlacedOpInterface op : ops)
    starts[op.getBuffer()] =
        op.getOffset()
            ? bases[getSpace(op)] + *op.getOffset()
            : std::exchange(end, end + countBytes(op.getBuffer().getType()));
  // Each chain reuses the room of the one before.
  int64_t chainStart = end, next = end;
  for (auto op : function.getOps<ComputeOp>()) {
    if (!op.continuesChain())
      next = chainStart;
    if (op.feedsChain())
      starts[op.getOfm()] =
          std::exchange(next, next + countBytes(op.getOfm().getType()));
    end = std::max(end, next);
  }
  if (end > kMaxBytes)
    return makeUnsupported("its buffers take more than 2 GiB");

  bytes.resize(end);
  fillWithNoise(bytes);
  constexpr auto tables = llvm::to_underlying(MemorySpace::Tables);
  tableMemory = MutableArrayRef(bytes).slice(bases[tables], sizes[tables]);
  std::vector<uint8_t> storage;
  for (auto constant : function.getOps<ConstantOp>())
    llvm::copy(carina::getBytes(constant.getData(), storage),
               getBytes(constant).begin());
  return llvm::Error::success();
}

MutableArrayRef<uint8_t> Memory::getBytes(Value buffer) {
  int64_t size = countBytes(getType(buffer)), start = 0;
  while (auto view = buffer.getDefiningOp<ViewOp>()) {
    start += view.getOrigin().front();
    buffer = view.getSource();
  }
  return MutableArrayRef(bytes).slice(starts.at(buffer) + start, size);
}

void Memory::spoilTables() { fillWithNoise(tableMemory); }

/// Calls `visit` with the address of each element, in row-major order.
template <typename Visitor>
void Memory::forEachElement(Value map, Visitor visit) {
  ArrayRef<int64_t> shape = getType(map).getShape();
  std::array<int64_t, 3> origin = {};
  while (auto view = map.getDefiningOp<ViewOp>()) {
    for (auto [sum, term] : llvm::zip_equal(origin, view.getOrigin()))
      sum += term;
    map = view.getSource();
  }
  BufferType type = getType(map);
  int64_t brick = getBrickDepth(type), size = type.getBits() / 8;
  int64_t first = 0, rowStride = countRowElements(type), columnStride = brick;
  if (auto reinterpret = map.getDefiningOp<ReinterpretOp>()) {
    map = reinterpret.getSource();
    if (AccessAttr access = reinterpret.getPositionAttr()) {
      first = access.getOffset();
      rowStride = access.getStrides()[0];
      columnStride = access.getStrides()[1];
    }
  }

  SmallVector<int64_t> channels;
  for (int64_t channel : llvm::seq(origin[2], origin[2] + shape[2]))
    channels.push_back(channel / brick * type.getShape()[1] * brick +
                       channel % brick);
  uint8_t *base = &bytes[starts.at(map)];
  for (int64_t y : llvm::seq(origin[0], origin[0] + shape[0])) {
    int64_t row = type.getRollingRows() ? y % type.getRollingRows() : y;
    for (int64_t x : llvm::seq(origin[1], origin[1] + shape[1])) {
      int64_t pixel = first + row * rowStride + x * columnStride;
      for (int64_t channel : channels)
        visit(base + (pixel + channel) * size);
    }
  }
}

Array Memory::load(Value map, bool isUnsigned) {
  using namespace llvm::support::endian;
  unsigned bits = getType(map).getBits();
  Array array(getType(map).getShape(), bits);
  int64_t *next = array.elements.data();
  forEachElement(map, [&](const uint8_t *at) {
    uint64_t value = bits == 8 ? *at : bits == 16 ? read16le(at) : read32le(at);
    *next++ = isUnsigned && bits < 32 ? value : llvm::SignExtend64(value, bits);
  });
  return array;
}

void Memory::store(const Array &array, Value map) {
  using namespace llvm::support::endian;
  const int64_t *next = array.elements.data();
  forEachElement(map, [&, bits = array.bits](uint8_t *at) {
    if (bits == 8)
      *at = *next++;
    else if (bits == 16)
      write16le(at, *next++);
    else
      write32le(at, *next++);
  });
}
