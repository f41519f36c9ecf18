//===- CText.cpp - Pieces of generated C ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Formats/CText.h"

#include "../EthosUContainer.h"
#include "carina/Support/Locale.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Mustache.h"

using namespace carina;
using namespace llvm;

std::string ctext::makeIdentifier(StringRef text) {
  std::string name = isAlpha(text.empty() ? '0' : text.front()) ? "" : "model_";
  // Names in other scripts would otherwise differ only in their length.
  for (char c : text)
    name += isASCII(c) ? std::string(1, isAlnum(c) ? c : '_')
                       : toHex(StringRef(&c, 1), /*LowerCase=*/true);
  return name;
}

/// Octal escapes end after three digits, and '?' could start a trigraph.
static void printString(raw_ostream &os, StringRef text) {
  os << '"';
  for (char c : text) {
    if (isPrint(c) && !StringRef("\"\\?").contains(c))
      os << c;
    else
      os << format("\\%03o", uint8_t(c));
  }
  os << '"';
}

static void printTensors(raw_ostream &os, StringRef prefix, StringRef kind,
                         const CompiledFile &file, ArrayRef<size_t> positions,
                         bool withPlaces) {
  os << formatv("\n#define {0}_NUM_{1}S {2}\n", prefix, kind, positions.size());
  for (auto [index, position] : enumerate(positions)) {
    const FileTensor &tensor = file.tensors[position];
    const TensorInfo &info = tensor.info;
    auto define = [&, index = index](StringRef name) -> raw_ostream & {
      return os << formatv("#define {0}_{1}_{2}_{3} ", prefix, kind, index,
                           name);
    };
    auto [region, offset] = file.locate(tensor);
    printString(define("NAME"), info.name);
    os << "\n";
    StringRef type = info.type == ElementType::Bool
                         ? "uint8"
                         : getElementTypeName(info.type);
    define("TYPE") << (type == "float32"   ? "float"
                       : type == "float16" ? "uint16_t"
                                           : (type + "_t").str())
                   << "\n";
    define("SHAPE") << formatv(
        "{{{0}}\n", info.shape.empty()
                        ? "1"
                        : formatv("{0}", iterator_range(info.shape)).str());
    define("BYTES") << getByteSize(info) << "\n";
    if (withPlaces) {
      define("REGION") << region << "\n";
      define("OFFSET") << offset << "\n";
    }
    if (tensor.ringBytes) {
      int64_t rowBytes = getElementBytes(info.type) *
                         product_of(ArrayRef(info.shape).take_back(2));
      define("ROWS") << getByteSize(info) / rowBytes << "\n";
      define("ROW_BYTES") << rowBytes << "\n";
      define("RING_BYTES") << tensor.ringBytes << "\n";
    }
    if (info.scales.size() != 1)
      continue;
    define("SCALE") << format("%.8ef\n", info.scales.front());
    define("ZERO_POINT") << "(" << info.zeroPoints.front() << ")\n";
  }
}

std::string ctext::describeTensors(const CompiledFile &file, StringRef prefix,
                                   bool withPlaces) {
  ScopedCLocale locale;
  std::string text;
  raw_string_ostream os(text);
  printTensors(os, prefix, "INPUT", file, file.inputs, withPlaces);
  printTensors(os, prefix, "OUTPUT", file, file.outputs, withPlaces);
  if (withPlaces)
    printTensors(os, prefix, "VARIABLE", file, file.getVariables(), withPlaces);
  return text;
}

Error ctext::checkStem(StringRef stem) {
  if (stem.find_first_of("\"\\\n\r") == StringRef::npos)
    return Error::success();
  return createStringError("C cannot include a header named '" + stem + ".h'");
}

void ctext::printPreamble(raw_ostream &os, StringRef stem) {
  os << kSourceStart << "\n#include "
     << (stem.empty() ? "<stdint.h>" : '"' + stem.str() + ".h\"") << R"(

/* Define this to put the arrays in a section that the NPU can read. */
#ifndef CARINA_MODEL_ATTRIBUTES
#define CARINA_MODEL_ATTRIBUTES
#endif
#ifndef CARINA_CACHE_LINE
#define CARINA_CACHE_LINE 32
#endif
)";
}

void ctext::printArray(raw_ostream &os, const Twine &name,
                       ArrayRef<uint8_t> bytes) {
  constexpr size_t kPerLine = 20;
  os << "\nCARINA_MODEL_ATTRIBUTES __attribute__((aligned(16), "
        "aligned(CARINA_CACHE_LINE)))\nconst uint8_t "
     << name << "[] = {";
  for (auto [index, byte] : enumerate(bytes))
    os << (index % kPerLine ? "" : "\n") << unsigned(byte) << ',';
  // C has no empty arrays.
  os << (bytes.empty() ? "0" : "\n") << "};\n";
}

std::string ctext::render(StringRef pattern, json::Object values) {
  BumpPtrAllocator allocator;
  StringSaver saver(allocator);
  mustache::MustacheContext context(allocator, saver);
  mustache::Template form(pattern, context);
  form.overrideEscapeCharacters(mustache::EscapeMap());
  std::string text;
  raw_string_ostream os(text);
  form.render(std::move(values), os);
  return text;
}

Expected<std::pair<int64_t, int64_t>>
ctext::appendPayload(const NpuProgram &program,
                     std::vector<uint8_t> &payloads) {
  Expected<std::vector<uint8_t>> payload = container::writePayload(program);
  if (!payload)
    return payload.takeError();
  payloads.resize(alignTo(payloads.size(), ethosu::kAlignment));
  int64_t offset = std::ssize(payloads);
  append_range(payloads, *payload);
  return std::pair(offset, std::ssize(*payload));
}
