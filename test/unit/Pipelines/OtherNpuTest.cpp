//===- OtherNpuTest.cpp - The compiler asks the hardware ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// An NPU that only this test knows is a U55 that can do less. No pass has heard
// of it, so whatever follows its facts has asked for them.
//
//===----------------------------------------------------------------------===//

#include "EthosU/U55/Npu.h"
#include "carina/Conversion/Passes.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/IR/NPU.h"
#include "carina/Dialect/NPU/Transforms/Passes.h"
#include "carina/Simulator/Simulator.h"
#include "carina/Target/EthosU.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "gtest/gtest.h"

using namespace carina;
using namespace mlir;
using ethosu::KernelKind;

constexpr StringLiteral kU55 = "ethos-u55-128", kLesser = "lesser";

namespace {
struct LesserNpu : ethosu::u55::Npu {
  LesserNpu() : Npu(ethosu::u55::Variant::all()[2]) {
    name = kLesser;
    limits.stride.most = 1;
    limits.convDilation.most = 1;
    limits.bias.most = 1000;
    fusion.maxOperandFactor = 100;
    maxBlockDependency = 1;
    std::erase_if(operations, [](auto &op) {
      return op.kind == KernelKind::Min || op.kind == KernelKind::ReduceSum;
    });
  }
  std::vector<ethosu::Shape>
  getCandidateBlocks(const ethosu::Kernel &) const override {
    return {{1, 2, 16}};
  }
};

class OtherNpu : public testing::Test {
protected:
  static void SetUpTestSuite() {
    static const LesserNpu lesser;
    if (!ethosu::Accelerator::fromName(kLesser))
      ethosu::Accelerator::add(lesser);
  }

  OtherNpu() {
    context
        .loadDialect<func::FuncDialect, tosa::TosaDialect, npu::NPUDialect>();
    context.getDiagEngine().registerHandler(
        [this](Diagnostic &diagnostic) { said += diagnostic.str(); });
  }

  /// Null after an error.
  OwningOpRef<ModuleOp> lower(StringRef source, StringRef accelerator,
                              npu::Level level) {
    auto module = parseSourceString<ModuleOp>(source, &context);
    PassManager passes(&context);
    passes.addPass(npu::createSetTargetPass({accelerator.str()}));
    OpPassManager &function = passes.nest<func::FuncOp>();
    if (source.contains("tosa."))
      function.addPass(createConvertTosaToNPUPass());
    if (level >= npu::Level::Packed)
      function.addPass(npu::createPackPassesPass());
    if (level >= npu::Level::Allocated) {
      function.addPass(npu::createPlanPass());
      function.addPass(npu::createFormCascadesPass());
      function.addPass(npu::createEncodeWeightsPass());
      function.addPass(npu::createBufferizePass());
      function.addPass(npu::createDoubleBufferPass());
      function.addPass(npu::createAllocatePass());
      function.addPass(npu::createSetBlockDependenciesPass());
    }
    if (level >= npu::Level::Commands)
      function.addPass(npu::createLowerToCommandsPass());
    if (!module || failed(passes.run(*module)))
      return nullptr;
    return module;
  }

  /// The largest `measure` of any `OpT` at that level.
  template <typename OpT>
  int64_t getLargest(StringRef source, StringRef accelerator, npu::Level level,
                     function_ref<int64_t(OpT)> measure) {
    int64_t largest = -1;
    if (auto module = lower(source, accelerator, level))
      module->walk([&](OpT op) { largest = std::max(largest, measure(op)); });
    EXPECT_EQ(said, "");
    return largest;
  }

  /// Expects that only the lesser NPU refuses `source`, and with `message`.
  void expectRefusal(StringRef source, StringRef message) {
    EXPECT_TRUE(lower(source, kU55, npu::Level::Graph)) << said;
    EXPECT_FALSE(lower(source, kLesser, npu::Level::Graph));
    EXPECT_TRUE(StringRef(said).contains(message)) << said;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::string said;
};
} // namespace

/// A convolution with a stride along one axis and a dilation along the other.
static std::string makeConvolution(int bias) {
  return R"(
func.func @main(%x: tensor<1x9x12x2xi8>) -> tensor<1x4x10x1xi32> {
  %w = "tosa.const"() {values = dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]], [[9, -1], [-2, -3]]]]> : tensor<1x3x2x2xi8>} : () -> tensor<1x3x2x2xi8>
  %b = "tosa.const"() {values = dense<)" +
         std::to_string(bias) + R"(> : tensor<1xi32>} : () -> tensor<1xi32>
  %zp = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.conv2d %x, %w, %b, %zp, %zp {acc_type = i32, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<1x9x12x2xi8>, tensor<1x3x2x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x10x1xi32>
  return %0 : tensor<1x4x10x1xi32>
})";
}

TEST_F(OtherNpu, ConversionWorksAroundItsLimits) {
  auto getStep = [](npu::ConvOp conv) {
    return conv.getWindow().getStride()[0] * conv.getWindow().getDilation()[1];
  };
  EXPECT_EQ(getLargest<npu::ConvOp>(makeConvolution(7), kU55, npu::Level::Graph,
                                    getStep),
            4);
  EXPECT_EQ(getLargest<npu::ConvOp>(makeConvolution(7), kLesser,
                                    npu::Level::Graph, getStep),
            1);
}

TEST_F(OtherNpu, ConversionRefusesWhatIsBeyondItsLimits) {
  expectRefusal(makeConvolution(1001),
                "its largest bias is 1001, but the NPU allows at most 1000");
}

TEST_F(OtherNpu, ConversionRefusesWhatItLacks) {
  expectRefusal(R"(
func.func @main(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  %0 = tosa.minimum %x, %y : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
})",
                "it takes the operation 'min', which the NPU lacks");
  expectRefusal(R"(
func.func @main(%x: tensor<4xi32>) -> tensor<1xi32> {
  %0 = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
  return %0 : tensor<1xi32>
})",
                "cannot run 'tosa.reduce_sum': it takes the operation "
                "'reduce_sum', which the NPU lacks");
}

TEST_F(OtherNpu, VerifiersAskIt) {
  expectRefusal(R"(
func.func @main(%x: tensor<4x4x1xi8>) -> tensor<2x2x1xi8> {
  %0 = npu.pool<max> %x <stride = [2, 2]> : tensor<4x4x1xi8> -> tensor<2x2x1xi8>
  return %0 : tensor<2x2x1xi8>
})",
                "its stride is 2, but the NPU allows at most 1");
  expectRefusal(R"(
func.func @main(%x: tensor<1x1x4xi8>) -> tensor<1x1x4xi8> {
  %0 = npu.elementwise<min> %x, %x : tensor<1x1x4xi8>, tensor<1x1x4xi8> -> tensor<1x1x4xi8>
  return %0 : tensor<1x1x4xi8>
})",
                "is 'min', which lesser lacks");
}

TEST_F(OtherNpu, PackingFollowsItsRules) {
  constexpr StringLiteral sum = R"(
func.func @main(%x: tensor<1x1x4xi8>) -> tensor<1x1x4xi8> {
  %0 = npu.rescale %x by [101] shift [0] : tensor<1x1x4xi8> -> tensor<1x1x4xi32>
  %1 = npu.elementwise<add> %0, %0 : tensor<1x1x4xi32>, tensor<1x1x4xi32> -> tensor<1x1x4xi32>
  %2 = npu.rescale %1 by [1] shift [8] : tensor<1x1x4xi32> -> tensor<1x1x4xi8>
  return %2 : tensor<1x1x4xi8>
})";
  auto getBits = [](npu::PassOp pass) { return npu::getElementBits(pass); };
  EXPECT_EQ(getLargest<npu::PassOp>(sum, kU55, npu::Level::Packed, getBits), 8);
  EXPECT_EQ(getLargest<npu::PassOp>(sum, kLesser, npu::Level::Packed, getBits),
            32);
}

TEST_F(OtherNpu, SchedulesUseItsBlocksAndOverlaps) {
  constexpr StringLiteral pools = R"(
func.func @main(%x: tensor<64x64x16xi8>) -> tensor<62x64x16xi8> {
  %0 = npu.pool<max> %x <kernel = [2, 1]> : tensor<64x64x16xi8> -> tensor<63x64x16xi8>
  %1 = npu.pool<max> %0 <kernel = [2, 1]> : tensor<63x64x16xi8> -> tensor<62x64x16xi8>
  return %1 : tensor<62x64x16xi8>
})";
  auto get = [&](StringRef accelerator,
                 function_ref<int64_t(npu::ComputeOp)> measure) {
    return getLargest(pools, accelerator, npu::Level::Allocated, measure);
  };
  auto getBlock = [](npu::ComputeOp op) {
    return op.getBlocking().getShape().getNumElements();
  };
  auto getOverlap = [](npu::ComputeOp op) { return *op.getBlockdep(); };
  EXPECT_GT(get(kU55, getBlock), 32);
  EXPECT_EQ(get(kLesser, getBlock), 32);
  EXPECT_EQ(get(kU55, getOverlap), 3);
  EXPECT_EQ(get(kLesser, getOverlap), 1);
}

TEST_F(OtherNpu, ItsOtherCommandsGiveTheSameResults) {
  Tensor input{ElementType::Int8, {1, 9, 12, 2}, std::vector<uint8_t>(216)};
  for (auto [index, byte] : llvm::enumerate(input.bytes))
    byte = uint8_t(index * 37);
  std::vector<std::vector<uint32_t>> commands;
  std::vector<std::vector<uint8_t>> results;
  for (StringRef accelerator : {kU55, kLesser}) {
    auto module = lower(makeConvolution(7), accelerator, npu::Level::Commands);
    ASSERT_TRUE(module) << said;
    FailureOr<CompiledFile> file = translateToEthosU(*module);
    ASSERT_TRUE(succeeded(file)) << said;
    commands.push_back(file->operators.front().program->commands);
    Simulator simulator = cantFail(Simulator::create(std::move(*file)));
    results.push_back(cantFail(simulator.run(input)).front().bytes);
  }
  EXPECT_NE(commands[0], commands[1]);
  EXPECT_EQ(results[0], results[1]);
  EXPECT_FALSE(llvm::all_equal(results[0]));
}
