//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Support/Npy.h"

#include "carina/Support/Limits.h"

#include <bit>
#include <charconv>
#include <cmath>

using namespace carina;
using std::string_view;

static constexpr string_view kMagic = "\x93NUMPY", kMark = ",    }";
static constexpr std::pair<ElementType, string_view> kTypeCodes[] = {
    {ElementType::Bool, "|b1"},    {ElementType::Int8, "|i1"},
    {ElementType::UInt8, "|u1"},   {ElementType::Int16, "<i2"},
    {ElementType::Int32, "<i4"},   {ElementType::Int64, "<i8"},
    {ElementType::Float32, "<f4"}, {ElementType::Float16, "<f2"}};

static string_view dropUntil(string_view text, size_t position) {
  return text.substr(std::min(position, text.size()));
}

static string_view takeAfter(string_view text, string_view word) {
  return dropUntil(dropUntil(text, text.find(word)), word.size());
}

/// The rest of the header's dictionary, from the value of `key` on.
static string_view findValue(string_view header, string_view key) {
  string_view rest = takeAfter(takeAfter(header, key), ":");
  return dropUntil(rest, rest.find_first_not_of(" \t\r\n"));
}

static string_view findTypeCode(string_view header) {
  string_view rest = dropUntil(findValue(header, "descr"), 1);
  return rest.substr(0, rest.find_first_of("'\""));
}

static Result<ElementType> parseType(string_view code) {
  if (code == "<f8")
    return Failure::because(
        "the array is float64, which only a float32 input takes");
  for (auto [type, known] : kTypeCodes)
    // Byte order means nothing for single bytes.
    if (code == known ||
        (known[0] == '|' && dropUntil(code, 1) == known.substr(1)))
      return type;
  return Failure::because("the array has the unsupported element type '", code,
                          "'");
}

static Result<std::vector<int64_t>> parseShape(string_view header) {
  string_view text = findValue(header, "shape");
  if (!text.starts_with('(') || text.find(')') == string_view::npos)
    return Failure::because("the .npy header has no shape");
  text = text.substr(1, text.find(')') - 1);
  std::vector<int64_t> shape;
  while (!(text = dropUntil(text, text.find_first_not_of(", "))).empty()) {
    string_view word = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(word.size());
    const char *last = std::to_address(word.end());
    auto [end, code] = std::from_chars(std::to_address(word.begin()), last,
                                       shape.emplace_back());
    if (code != std::errc() || end != last || shape.back() < 0)
      return Failure::because("the .npy header has a dimension of size '", word,
                              "'");
  }
  if (std::ssize(shape) > kMaxTensorRank)
    return Failure::because("the array has ", shape.size(),
                            " dimensions, but at most ", kMaxTensorRank,
                            " are allowed");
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
static MaybeFailure narrowDoubles(Tensor &tensor) {
  std::vector<uint8_t> narrow;
  for (size_t index = 0; index < tensor.bytes.size() / sizeof(double);
       ++index) {
    auto value = std::bit_cast<double>(
        readLittleEndian(ByteSpan(tensor.bytes)
                             .subspan(index * sizeof(double), sizeof(double))));
    if (std::isinf(float(value)) && !std::isinf(value))
      return Failure::because("element ", index, " is too large for float32");
    appendLittleEndian(narrow, std::bit_cast<uint32_t>(float(value)));
  }
  tensor.type = ElementType::Float32;
  tensor.bytes = std::move(narrow);
  return std::nullopt;
}

Result<Tensor> carina::readNpy(ByteSpan file, bool narrowsDoubles) {
  if (!asText(file).starts_with(kMagic))
    return Failure::because("not a .npy file");
  ByteSpan rest = file.subspan(kMagic.size());
  bool isWhole = true;
  auto take = [&](uint64_t bytes) {
    isWhole &= bytes <= rest.size();
    size_t count = isWhole ? bytes : 0;
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  uint64_t version = readLittleEndian(take(2)) & 0xFF;
  string_view header =
      asText(take(readLittleEndian(take(version == 1 ? 2 : 4))));
  if (!isWhole)
    return Failure::because("the .npy header is truncated");
  if (version < 1 || version > 3)
    return Failure::because("the .npy file has the unknown version ", version);

  // A single string of bytes stands for an array of them.
  Tensor tensor{
      ElementType::UInt8, {std::ssize(rest)}, {rest.begin(), rest.end()}};
  string_view code = findTypeCode(header);
  if (code == concatenate("|S", rest.size()))
    return tensor;

  bool narrows = narrowsDoubles && code == "<f8";
  if (auto failure = parseType(narrows ? "<i8" : code).moveInto(tensor.type))
    return *failure;
  if (auto failure = parseShape(header).moveInto(tensor.shape))
    return *failure;
  uint64_t bytes = getElementBytes(tensor.type);
  for (uint64_t size : tensor.shape)
    if (__builtin_mul_overflow(bytes, size, &bytes))
      bytes = UINT64_MAX;
  if (tensor.bytes.size() != bytes)
    return Failure::because("the .npy file has ", tensor.bytes.size(),
                            " bytes of data, but its shape [",
                            joinAll(tensor.shape), "] needs ", bytes);
  if (findValue(header, "fortran_order").starts_with("True"))
    convertFromColumnMajor(tensor);
  if (auto failure = narrows ? narrowDoubles(tensor) : std::nullopt)
    return *failure;
  return tensor;
}

static std::vector<uint8_t> writeArray(const Tensor &tensor,
                                       string_view closing) {
  string_view code = std::ranges::find(kTypeCodes, tensor.type, [](auto entry) {
                       return entry.first;
                     })->second;
  std::string header = concatenate(
      "{'descr': '", code, "', 'fortran_order': False, 'shape': (",
      joinAll(tensor.shape), tensor.shape.size() == 1 ? ",)" : ")", closing);
  constexpr size_t prefixBytes = kMagic.size() + 4, dataAlignment = 64;
  header.append(dataAlignment - (prefixBytes + header.size()) % dataAlignment,
                ' ');
  header.back() = '\n';

  std::vector<uint8_t> file(kMagic.begin(), kMagic.end());
  appendLittleEndian(file, uint16_t{1}, uint16_t(header.size()));
  appendBytes(file, asBytes(header));
  appendBytes(file, tensor.bytes);
  return file;
}

std::vector<uint8_t> carina::writeNpy(const Tensor &tensor) {
  return writeArray(tensor, ", }");
}

std::vector<uint8_t> carina::writeMarkedNpy(const Tensor &tensor) {
  return writeArray(tensor, kMark);
}

bool carina::isMarkedNpy(string_view file) {
  return file.starts_with(kMagic) && takeAfter(file, ")").starts_with(kMark);
}
