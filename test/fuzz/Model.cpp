//===- Model.cpp - What is asked of any source model ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Model.h"

#include "Fuzzer.h"
#include "carina/Driver/Compile.h"
#include "carina/Driver/Runnable.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Import/LoadModel.h"
#include "carina/Import/TFLite.h"
#include "carina/Support/TensorIO.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace carina;
using namespace mlir;

static constexpr StringLiteral kName = "fuzz";
static std::vector<std::string> errors;

static void record(const Message &message) {
  if (message.severity == DiagnosticSeverity::Error)
    errors.push_back(message.text);
}

/// Making a context takes longer than most imports, but one only ever grows.
static MLIRContext *getContext() {
  static std::unique_ptr<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 500 == 0)
    context = createContext(record);
  return context.get();
}

/// Working on more is no fault, but takes the fuzzer's time.
static bool isSmall(ModuleOp module) {
  int64_t operations = 0;
  double elements = 0;
  module.walk([&](Operation *op) {
    ++operations;
    auto function = dyn_cast<func::FuncOp>(op);
    for (Type type : function ? TypeRange(function.getArgumentTypes())
                              : TypeRange(op->getResultTypes()))
      if (auto tensor = dyn_cast<TensorType>(type))
        elements += tensor.hasStaticShape() ? tensor.getNumElements() : 0;
  });
  return operations <= 400 && elements <= 100'000;
}

static bool interpretModel(ArrayRef<uint8_t> file, uint64_t seed) {
  auto model = Runnable::create(file, kName, record);
  return model && succeeded(model->run(makeInputs(model->inputs, seed)));
}

static bool compileModel(ArrayRef<uint8_t> file, uint64_t choice) {
  auto accelerators = ethosu::Accelerator::all();
  CompileOptions options;
  if (choice % 3 == 0) {
    cantFail(options.set("target", CompileOptions::kOpenCL));
  } else {
    cantFail(options.set("target",
                         accelerators[choice / 3 % accelerators.size()]->name));
    cantFail(options.set("optimise", choice % 3 == 1 ? "Size" : "Performance"));
  }
  return succeeded(compile(file, kName, options, record));
}

void fuzz::testModel(ArrayRef<uint8_t> file) {
  errors.clear();
  OwningOpRef<ModuleOp> module = loadModel(file, kName, getContext());
  require(errors.size() == !module,
          "only a refusal has an error, and only one:\n" +
              llvm::join(errors, "\n"));
  // What the importer does not support may still be left to the CPU.
  if (!module && tflite::hasIdentifier(file))
    module =
        importTFLite(file, kName, getContext(), {.keepsUnsupported = true});
  if (!module || !isSmall(*module))
    return;

  // An import is a hundred times quicker than the rest, so only some go on.
  uint64_t choice = llvm::xxh3_64bits(file);
  if (choice % 16 >= 4)
    return;
  errors.clear();
  bool isDone = choice % 16 == 0 ? interpretModel(file, choice / 16)
                                 : compileModel(file, choice / 16);
  require(isDone == errors.empty(), "only a failure has errors");
}
