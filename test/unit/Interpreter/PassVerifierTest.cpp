//===- PassVerifierTest.cpp - Wrong passes are named ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Interpreter/PassVerifier.h"

#include "carina/Dialect/CLGPU/IR/CLGPU.h"
#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "gtest/gtest.h"

using namespace carina;
using namespace mlir;

using Edit = std::function<void(ModuleOp)>;

namespace {
struct EditPass : PassWrapper<EditPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EditPass)

  EditPass(StringRef name, Edit edit) : name(name), edit(std::move(edit)) {}
  StringRef getArgument() const override { return name; }
  void runOnOperation() override { edit(getOperation()); }

  StringRef name;
  Edit edit;
};
} // namespace

/// What is said about `edit`, which runs between two harmless passes.
static std::string check(StringRef source, const Edit &edit) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context
      .loadDialect<func::FuncDialect, clgpu::CLGPUDialect, npu::NPUDialect>();
  std::string said;
  bool hasError = false;
  context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
    said += diagnostic.str() + "\n";
    hasError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
  });
  auto module = parseSourceString<ModuleOp>(source, &context);
  if (!module)
    return said;

  PassVerifier verifier;
  PassManager passes(&context);
  verifier.attachTo(passes);
  passes.addPass(std::make_unique<EditPass>("first", [](ModuleOp) {}));
  passes.addPass(std::make_unique<EditPass>("edit", edit));
  passes.addPass(std::make_unique<EditPass>("last", [](ModuleOp) {}));
  bool hasFailed = failed(passes.run(*module));
  EXPECT_EQ(hasFailed, hasError);
  return said;
}

constexpr StringLiteral kClamp = R"(
  func.func @main() -> tensor<1x1x3xi8> {
    %x = arith.constant dense<[[[1, 5, 9]]]> : tensor<1x1x3xi8>
    %0 = npu.clamp %x from 0 to 20 : tensor<1x1x3xi8>
    return %0 : tensor<1x1x3xi8>
  })";

static Edit setMaximum(int64_t max) {
  return [=](ModuleOp module) {
    module.walk([&](npu::ClampOp clamp) { clamp.setMax(max); });
  };
}

TEST(PassVerifier, ComparesIntegersExactly) {
  EXPECT_EQ(check(kClamp, setMaximum(9)), "");
  EXPECT_EQ(check(kClamp, setMaximum(8)),
            "'edit' changed what @main computes for seed 0: output 0 at index "
            "2 was 9, but is 8 (1 of 3 elements differ)\n");
}

TEST(PassVerifier, ComparesEachCopyWithItsOriginal) {
  std::string said = check(kClamp, [](ModuleOp module) {
    auto original = *module.getOps<func::FuncOp>().begin();
    func::FuncOp copy = original.clone();
    copy.setName("copy");
    copy.walk([](npu::ClampOp clamp) { clamp.setMin(2); });
    module.push_back(copy);
  });
  EXPECT_EQ(said, "'edit' changed what @copy computes for seed 0: output 0 at "
                  "index 0 was 1, but is 2 (1 of 3 elements differ)\n");
}

constexpr StringLiteral kProduct = R"(
  func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
    %0 = clgpu.map : tensor<64xf32> {
      %element = clgpu.read %x[d0] : tensor<64xf32>
      %factor = arith.constant 1.0 : f32
      %product = arith.mulf %element, %factor : f32
      clgpu.yield %product : f32
    }
    return %0 : tensor<64xf32>
  })";

static Edit setFactor(float factor) {
  return [=](ModuleOp module) {
    module.walk([&](arith::ConstantOp constant) {
      constant.setValueAttr(Builder(constant).getF32FloatAttr(factor));
    });
  };
}

TEST(PassVerifier, ComparesFloatsWithinTheTolerance) {
  EXPECT_EQ(check(kProduct, setFactor(1.00009F)), "");
  for (float factor : {1.00011F, NAN})
    EXPECT_TRUE(check(kProduct, setFactor(factor))
                    .starts_with("'edit' changed what @main computes"));
}

TEST(PassVerifier, SaysWhatItCannotRun) {
  std::string said = check(kProduct, [](ModuleOp module) {
    module.walk([](arith::MulFOp product) {
      OpBuilder builder(product);
      product.replaceAllUsesWith(
          arith::RemFOp::create(builder, product.getLoc(), product.getLhs(),
                                product.getRhs())
              .getResult());
    });
  });
  EXPECT_EQ(said, "'edit' was not checked on @main: the interpreter does not "
                  "know 'arith.remf'\n");
}
