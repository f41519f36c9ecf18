//===- ProgramRegisters.cpp - Builds the npu.program ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/Transforms/Passes.h"

#include "RegisterWriter.h"
#include "carina/Dialect/NPU/Analysis/Levels.h"
#include "carina/Dialect/NPU/Analysis/Placement.h"
#include "carina/Dialect/Utils/Constants.h"

namespace carina::npu {
#define GEN_PASS_DEF_PROGRAMREGISTERSPASS
#include "carina/Dialect/NPU/Transforms/Passes.h.inc"
} // namespace carina::npu

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

/// The sizes of the three regions.
static FailureOr<std::array<int64_t, 3>> measureRegions(func::FuncOp function) {
  std::array<int64_t, 3> sizes = {};
  for (auto op : function.getOps<PlacedOpInterface>()) {
    BufferType type = op.getBuffer().getType();
    if (type.getSpace() == MemorySpace::Shram)
      continue;
    int64_t &size = sizes[llvm::to_underlying(type.getSpace())];
    size = std::max(size, *op.getOffset() + type.getStorageBytes());
    if (size > kMaxRegionBytes)
      return emitError(op.getLoc()) << "this buffer ends beyond 2 GiB";
  }
  return sizes;
}

static FailureOr<ElementsAttr> joinConstants(func::FuncOp function,
                                             int64_t size) {
  std::vector<uint8_t> joined(size), storage;
  auto constants = function.getOps<ConstantOp>();
  for (ConstantOp op : constants)
    llvm::copy(getBytes(op.getData(), storage), &joined[*op.getOffset()]);
  for (ConstantOp op : constants) {
    ArrayRef<uint8_t> bytes = getBytes(op.getData(), storage);
    if (bytes != ArrayRef(joined).slice(*op.getOffset(), bytes.size()))
      return emitError(op.getLoc()) << "another constant overwrites this one";
  }
  return getBlobAttr(function.getContext(), "constants", joined);
}

static LogicalResult buildProgram(func::FuncOp function) {
  if (failed(verifyLevel(function, Level::Allocated)))
    return failure();
  FailureOr<std::array<int64_t, 3>> sizes = measureRegions(function);
  if (failed(sizes))
    return failure();
  auto [constantBytes, arenaBytes, fastScratchBytes] = *sizes;
  FailureOr<ElementsAttr> constants = joinConstants(function, constantBytes);
  if (failed(constants))
    return failure();

  Block &body = function.front();
  Operation *terminator = body.getTerminator();
  auto inputOffsets = llvm::map_to_vector(body.getArguments(), [](Value input) {
    return *cast<InputOp>(*input.user_begin()).getOffset();
  });
  auto outputOffsets =
      llvm::map_to_vector(terminator->getOperands(), [](Value output) {
        return Placement(output.getDefiningOp<OutputOp>().getBuffer())
            .getAddress();
      });

  OpBuilder builder(terminator);
  auto program =
      ProgramOp::create(builder, function.getLoc(), function.getResultTypes(),
                        body.getArguments(), inputOffsets, outputOffsets,
                        arenaBytes, fastScratchBytes, *constants);
  builder.createBlock(&program.getRegion());
  RegisterWriter writer(lookUpTarget(function)->getHardware());
  for (Operation &op : body)
    if (SmallVector<Command> commands = writer.getCommands(&op);
        !commands.empty())
      IssueOp::create(builder, op.getLoc(), commands);
  IssueOp::create(builder, function.getLoc(), Command{Opcode::Stop, kStopMask});

  terminator->setOperands(program.getOutputs());
  while (Operation *op = program->getPrevNode())
    op->erase();
  return success();
}

namespace {
struct ProgramRegistersPass
    : npu::impl::ProgramRegistersPassBase<ProgramRegistersPass> {
  void runOnOperation() override {
    if (failed(buildProgram(getOperation())))
      signalPassFailure();
  }
};
} // namespace
