//===- InputsTest.cpp - What interpret() accepts --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The `carina` program checks its input files first, so lit cannot get here.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/ModelInterface.h"
#include "carina/Import/LoadModel.h"
#include "carina/Interpreter/Interpreter.h"

#include "llvm/ADT/StringExtras.h"
#include "gtest/gtest.h"

using namespace carina;

/// The error for running a function of one int16 pair on `inputs`, if any.
static std::string getError(llvm::ArrayRef<Tensor> inputs) {
  constexpr llvm::StringLiteral source = R"(
    func.func @main(%x: tensor<2xi16> {carina.name = "x"}) -> tensor<2xi16> {
      return %x : tensor<2xi16>
    })";
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::string error;
  context.getDiagEngine().registerHandler(
      [&](mlir::Diagnostic &diagnostic) { error = diagnostic.str(); });
  auto module = loadModel(llvm::arrayRefFromStringRef(source), "", &context);
  bool hasFailed = failed(interpret(*getEntryFunction(*module), inputs));
  EXPECT_EQ(hasFailed, !error.empty());
  return error;
}

TEST(Interpreter, ChecksItsInputs) {
  EXPECT_EQ(getError(Tensor{ElementType::Int16, {2}, {1, 0, 2, 0}}), "");
  EXPECT_EQ(getError({}), "the model takes 1 inputs, but got 0");
  EXPECT_EQ(getError(Tensor{ElementType::Int8, {2}, {1, 2}}),
            "input 'x' must be int16[2], but is int8[2]");
  EXPECT_EQ(getError(Tensor{ElementType::Int16, {1}, {1, 2}}),
            "input 'x' must be int16[2], but is int16[1]");
  EXPECT_EQ(getError(Tensor{ElementType::Int16, {2}, {1, 2}}),
            "input 'x' must have 4 bytes, but has 2");
}
