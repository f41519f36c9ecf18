//===- Operators.cpp - The page of supported operators --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/Conversion/Passes.h"
#include "carina/Dialect/NPU/IR/Limits.h"
#include "carina/Import/OperatorTable.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;

void carina::printOperators(llvm::raw_ostream &os) {
  os << "# Operators and limits\n\n"
        "`carina operators` prints this page from the importer's rules and the "
        "NPU's patterns and limits.\n\n"
        "## TFLite\n\n"
        "Quantised means int8, uint8, and int16 with 8-bit weights. Integer "
        "means those without a scale, int32 and\n[int64](import.md#tflite). "
        "OpenCL runs all four columns. An Ethos-U runs the first three, as far "
        "as\n[their TOSA](#tosa-on-an-ethos-u) allows, and leaves the rest to "
        "the CPU. Float operators also take 8-bit and\nfloat16 weights.\n\n";
  printTFLiteOperators(os);

  std::unique_ptr<mlir::MLIRContext> context =
      createContext([](const Message &) {});
  context->loadDialect<mlir::tosa::TosaDialect>();
  os << "\n## TOSA on an Ethos-U\n\n";
  llvm::MapVector<llvm::StringRef, llvm::SmallSetVector<llvm::StringRef, 4>>
      products;
  llvm::SmallSetVector<llvm::StringRef, 4> all;
  for (const ethosu::Accelerator *hardware : ethosu::Accelerator::all())
    if (all.insert(hardware->product))
      for (llvm::StringRef name :
           npu::getConvertedOperations(context.get(), *hardware))
        products[name].insert(hardware->product);
  for (auto &[name, able] : products) {
    os << "- `" << name << "`";
    if (able.size() < all.size())
      os << " (" << llvm::join(able, ", ") << " only)";
    os << "\n";
  }

  os << "\n## Limits of an Ethos-U\n\n"
        "| An operation's | At most | Holds for |\n| --- | ---: | --- |\n";
  for (const ethosu::Limit &limit :
       npu::listLimits(ethosu::Accelerator::getDefault()))
    os << llvm::formatv("| {0} | {1:N} | {2} |\n", limit.quantity, limit.most,
                        limit.scope);
}
