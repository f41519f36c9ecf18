//===- Mlir.cpp - Fuzzes the importer of TOSA as MLIR text ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Model.h"
#include "Mutator.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace carina;
using namespace mlir;

static SmallVector<std::string> split(StringRef choices) {
  return llvm::to_vector_of<std::string>(llvm::split(choices, '|'));
}

static SmallVector<std::string> listOperations() {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<tosa::TosaDialect>();
  SmallVector<std::string> names = {"tensor.cast", "arith.constant"};
  for (RegisteredOperationName name :
       context.getRegisteredOperationsByDialect("tosa"))
    names.push_back(name.getStringRef().str());
  return names;
}

namespace {
/// A kind of text, and what may take its place besides another of its kind.
struct Rule {
  /// The first group of some match, or nothing.
  StringRef find(StringRef text, fuzz::Random &random) const {
    SmallVector<StringRef> groups;
    if (pattern.match(text.substr(random.below(text.size() + 1)), &groups) ||
        pattern.match(text, &groups))
      return groups[1];
    return {};
  }

  llvm::Regex pattern;
  SmallVector<std::string> choices;
};
} // namespace

static const Rule &pickRule(fuzz::Random &random) {
  static const Rule rules[] = {
      {llvm::Regex("[ <[:](-?[0-9][0-9.e+]*)[],> ]"),
       split("0|1|-1|2|3|17|63|127|-128|255|256|65536|2147483647|-2147483648|"
             "4294967296|9223372036854775807|-9223372036854775808|0.0|-1.0|"
             "1.0e38|1.0e-45")},
      {llvm::Regex("[<x]([0-9?]+x)"),
       split("|?x|0x|1x|2x|17x|1x1x|65537x|4294967296x")},
      {llvm::Regex("(<([0-9?]+x)+)"), split("<|<*x|<?x|<?x?x?x?x|<1x")},
      {llvm::Regex("[<x]([ubfi]+[0-9]+>)"),
       split("i0>|i1>|i4>|i7>|i8>|i16>|i32>|i48>|i64>|i128>|ui4>|ui8>|ui16>|"
             "ui32>|si8>|index>|f16>|bf16>|f32>|f64>|f8E4M3FN>|complex<f32>>|"
             "vector<2xi8>>|!other.type>|i8, \"encoded\">|"
             "!quant.any<i8>>|!quant.calibrated<f32<-1.0:1.0>>>|"
             "!quant.uniform<i4:f32, 0.5>>|!quant.uniform<u8:f32, 0.5:128>>|"
             "!quant.uniform<i8:f32, 0.5:-3>>|!quant.uniform<i16:f32, 2.0>>|"
             "!quant.uniform<i8:f32:0, {0.5, 2.0:1}>>")},
      {llvm::Regex("(tensor<[^<>]*>)"),
       split("i8|f32|index|none|memref<4xi8>|vector<4xi8>|!tosa.shape<1>")},
      {llvm::Regex("(dense(_resource)?<[^<>]*>)"),
       split("dense<>|dense<1>|dense<1.0>|dense<true>|dense<\"0x01\">|"
             "sparse<>|sparse<0, 1>|dense_resource<absent>")},
      {llvm::Regex(" = (\"[^\"]*\"[,}]|array<[^>]*>|true|false|[A-Z_]{4,})"),
       split("true|false|unit|[]|{}|1|\"\"|\"\",|array<i64>|array<f32>|"
             "array<i8: 1>|array<i64: 1, 1>|array<f32: 1.0, 2.0>|BILINEAR|"
             "NEAREST_NEIGHBOR|DOUBLE_ROUND|INEXACT_ROUND")},
      {llvm::Regex("([{ ][a-z_.0-9]+ = [^,{}]*[,}])"), split(" |}")},
      {llvm::Regex("(%[a-z0-9_]+)"), {}},
      {llvm::Regex("[ \"](tosa\\.[a-z0-9_]+)"), listOperations()},
      {llvm::Regex("\n([^\n]*\n)"), split("")},
  };
  return random.pick(rules);
}

bool fuzz::mutate(std::vector<uint8_t> &input, unsigned seed) {
  Random random(seed);
  std::string text = llvm::toStringRef(input).str();
  do {
    const Rule &rule = pickRule(random);
    StringRef old = rule.find(text, random);
    if (old.empty())
      continue;
    std::string other = rule.choices.empty() || random.below(4) == 0
                            ? rule.find(text, random).str()
                            : random.pick(rule.choices);
    // A type must change wherever its value is used, or the parser objects.
    bool isType = old.find_first_of("x>") != StringRef::npos;
    if (isType && random.below(8) != 0)
      text = llvm::join(llvm::split(text, old), other);
    else
      text.replace(old.data() - text.data(), old.size(), other);
  } while (random.below(3) == 0);
  input.assign(text.begin(), text.end());
  return true;
}

void fuzz::test(ArrayRef<uint8_t> input) { testModel(input); }
