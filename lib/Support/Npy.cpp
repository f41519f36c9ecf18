//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Npy.h"

#include "carina/Support/Error.h"
#include "carina/Support/InputLimits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace carina;
using namespace llvm;

static constexpr StringLiteral kMagic = "\x93NUMPY";
static constexpr StringLiteral kMark = ",    }";
static constexpr std::pair<ElementType, StringLiteral> kTypeCodes[] = {
    {ElementType::Bool, "|b1"},    {ElementType::Int8, "|i1"},
    {ElementType::UInt8, "|u1"},   {ElementType::Int16, "<i2"},
    {ElementType::Int32, "<i4"},   {ElementType::Int64, "<i8"},
    {ElementType::Float32, "<f4"}, {ElementType::Float16, "<f2"}};

/// The rest of the header's dictionary, from the value of `key` on.
static StringRef findValue(StringRef header, StringRef key) {
  return header.split(key).second.split(':').second.ltrim();
}

static StringRef findTypeCode(StringRef header) {
  return findValue(header, "descr").substr(1).take_until([](char c) {
    return c == '\'' || c == '"';
  });
}

static Expected<ElementType> parseType(StringRef code) {
  if (code == "<f8")
    return makeError("the array is float64, which only a float32 input takes");
  for (auto [type, known] : kTypeCodes)
    // Byte order means nothing for single bytes.
    if (code == known || (known[0] == '|' && code.substr(1) == known.substr(1)))
      return type;
  return makeError("the array has the unsupported element type '{0}'", code);
}

static Expected<std::vector<int64_t>> parseShape(StringRef header) {
  StringRef text = findValue(header, "shape");
  if (!text.consume_front("(") || !text.contains(')'))
    return makeError("the .npy header has no shape");
  SmallVector<StringRef> sizes;
  SplitString(text.split(')').first, sizes, ", ");
  if (std::ssize(sizes) > kMaxTensorRank)
    return makeError(
        "the array has {0} dimensions, but at most {1} are allowed",
        sizes.size(), kMaxTensorRank);
  std::vector<int64_t> shape(sizes.size());
  for (auto [word, size] : zip(sizes, shape))
    if (word.getAsInteger(10, size) || size < 0)
      return makeError("the .npy header has a dimension of size '{0}'", word);
  return shape;
}

static void convertFromColumnMajor(Tensor &tensor) {
  int64_t elementBytes = getElementBytes(tensor.type);
  int64_t count = tensor.bytes.size() / elementBytes;
  std::vector<uint8_t> rowMajor(tensor.bytes.size());
  for (int64_t from = 0; from < count; ++from) {
    int64_t to = 0, rest = from;
    for (int64_t size : tensor.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::copy_n(&tensor.bytes[from * elementBytes], elementBytes,
                &rowMajor[to * elementBytes]);
  }
  tensor.bytes = std::move(rowMajor);
}

/// `tensor` holds the bits of doubles.
static Error narrowDoubles(Tensor &tensor) {
  std::vector<uint8_t> narrow(tensor.bytes.size() / 2);
  for (size_t index = 0; index < narrow.size() / sizeof(float); ++index) {
    auto value =
        bit_cast<double>(support::endian::read64le(&tensor.bytes[index * 8]));
    if (std::isinf(float(value)) && !std::isinf(value))
      return makeError("element {0} is too large for float32", index);
    support::endian::write32le(&narrow[index * 4],
                               bit_cast<uint32_t>(float(value)));
  }
  tensor.type = ElementType::Float32;
  tensor.bytes = std::move(narrow);
  return Error::success();
}

Expected<Tensor> carina::readNpy(ArrayRef<uint8_t> file, bool narrowsDoubles) {
  if (!toStringRef(file).starts_with(kMagic))
    return makeError("not a .npy file");
  DataExtractor data(file, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(kMagic.size());
  int version = data.getU16(cursor) & 0xFF;
  StringRef header =
      data.getBytes(cursor, data.getUnsigned(cursor, version == 1 ? 2 : 4));
  if (errorToBool(cursor.takeError()))
    return makeError("the .npy header is truncated");
  if (version < 1 || version > 3)
    return makeError("the .npy file has the unknown version {0}", version);

  // A single string of bytes stands for an array of them.
  ArrayRef<uint8_t> rest = file.drop_front(cursor.tell());
  if (findValue(header, "descr")
          .substr(1)
          .starts_with(formatv("|S{0}'", rest.size()).str()))
    return Tensor{ElementType::UInt8, {std::ssize(rest)}, rest};

  Tensor tensor;
  bool narrows = narrowsDoubles && findTypeCode(header) == "<f8";
  if (Error error = parseType(narrows ? "<i8" : findTypeCode(header))
                        .moveInto(tensor.type))
    return error;
  if (Error error = parseShape(header).moveInto(tensor.shape))
    return error;
  uint64_t bytes = getElementBytes(tensor.type);
  for (uint64_t size : tensor.shape)
    bytes = SaturatingMultiply(bytes, size);
  tensor.bytes = rest;
  if (tensor.bytes.size() != bytes)
    return makeError("the .npy file has {0} bytes of data, but its shape "
                     "[{1}] needs {2}",
                     tensor.bytes.size(), iterator_range(tensor.shape), bytes);
  if (findValue(header, "fortran_order").starts_with("True"))
    convertFromColumnMajor(tensor);
  if (Error error = narrows ? narrowDoubles(tensor) : Error::success())
    return error;
  return tensor;
}

static std::vector<uint8_t> writeArray(const Tensor &tensor,
                                       StringRef closing) {
  StringRef code = find_if(kTypeCodes, [&](auto entry) {
                     return entry.first == tensor.type;
                   })->second;
  std::string header =
      formatv("{{'descr': '{0}', 'fortran_order': False, 'shape': ({1}{2}){3}",
              code, iterator_range(tensor.shape),
              tensor.shape.size() == 1 ? "," : "", closing);
  constexpr size_t prefixBytes = kMagic.size() + 4, dataAlignment = 64;
  size_t length =
      alignTo(prefixBytes + header.size() + 1, dataAlignment) - prefixBytes;
  header.resize(length, ' ');
  header.back() = '\n';

  std::vector<uint8_t> file = arrayRefFromStringRef(kMagic);
  file.insert(file.end(), {1, 0, uint8_t(length), uint8_t(length >> 8)});
  append_range(file, header);
  append_range(file, tensor.bytes);
  return file;
}

std::vector<uint8_t> carina::writeNpy(const Tensor &tensor) {
  return writeArray(tensor, ", }");
}

std::vector<uint8_t> carina::writeMarkedNpy(const Tensor &tensor) {
  return writeArray(tensor, kMark);
}

bool carina::isMarkedNpy(StringRef file) {
  return file.starts_with(kMagic) && file.split(')').second.starts_with(kMark);
}
