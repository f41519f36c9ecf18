//===- NPU.h - The npu dialect ----------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPU_H
#define CARINA_DIALECT_NPU_IR_NPU_H

#include "carina/Dialect/NPU/IR/Access.h"
#include "carina/Dialect/NPU/IR/Limits.h"
#include "carina/Dialect/NPU/IR/NPUEnums.h"
#include "carina/EthosU/ArenaRegions.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "carina/Dialect/NPU/IR/NPUDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "carina/Dialect/NPU/IR/NPUAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "carina/Dialect/NPU/IR/NPUTypes.h.inc"

namespace carina::npu {

/// Module attributes: a `#npu.target`, and the version of the dialect.
constexpr llvm::StringLiteral kTargetAttrName = "npu.target";
constexpr llvm::StringLiteral kVersionAttrName = "npu.ir_version";
constexpr int64_t kIrVersion = 1;
/// A function attribute: the most bytes that its SRAM region may take.
constexpr llvm::StringLiteral kSramBudgetAttrName = "npu.sram_budget";
/// A function attribute that saved plans may have. Nothing reads it.
constexpr llvm::StringLiteral kSramLimitAttrName = "npu.sram_limit";
/// An attribute of passes and computations: an array of `#npu.fetch`.
constexpr llvm::StringLiteral kFetchesAttrName = "npu.fetches";
/// Marks a pass that copies an argument or a result, and stands for the
/// application's passing it in bands of rows.
constexpr llvm::StringLiteral kStreamedAttrName = "npu.streamed";

/// Marks a convolution whose result is computed anew for each stripe and slice
/// of the pass behind it, so that only one slice of its rows is stored.
constexpr llvm::StringLiteral kRecomputedAttrName = "npu.recomputed";

/// A function attribute: prefetching has run.
constexpr llvm::StringLiteral kPrefetchedAttrName = "npu.prefetched";
/// A function attribute: the lowest SRAM limit that the planner can meet.
constexpr llvm::StringLiteral kLeastSramAttrName = "npu.least_sram";
/// A function attribute: the alignment of the tensors that the CPU sees.
constexpr llvm::StringLiteral kTensorAlignmentAttrName = "npu.tensor_alignment";
/// A function attribute that gives inputs and outputs regions of their own. It
/// is an array, which allocation fills with their two offsets.
constexpr llvm::StringLiteral kSeparateIoAttrName = "npu.separate_io";
/// Function attributes: the byte that all state starts as, if there is one, and
/// where allocation has put the state's region.
constexpr llvm::StringLiteral kStateFillAttrName = "npu.state_fill";
constexpr llvm::StringLiteral kStateOffsetAttrName = "npu.state_offset";
/// A function attribute that keeps the state in the arena all the same.
/// Resource variables then hold it between inferences.
constexpr llvm::StringLiteral kResourceVariablesAttrName =
    "npu.resource_variables";
/// Marks the state that differs from that byte after the first inference.
constexpr llvm::StringLiteral kStartedAttrName = "npu.started";
/// An argument attribute at the command level: its place in the arena.
constexpr llvm::StringLiteral kOffsetAttrName = "npu.offset";

/// The target of the module around `op`, or null.
TargetAttr findTarget(mlir::Operation *op);
/// The same, with an error if it has none.
mlir::FailureOr<TargetAttr> lookUpTarget(mlir::Operation *op);
/// The target's hardware, or null. Verifiers then check nothing that depends on
/// the hardware.
const ethosu::Accelerator *findAccelerator(mlir::Operation *op);
/// The hardware that graph operations are made for, with a target or without.
const ethosu::Accelerator &getAcceleratorOrDefault(mlir::Operation *op);
/// The hardware's limits, or without a target none.
const ethosu::Limits &getLimits(mlir::Operation *op);
/// The hardware's rules, or without a target the most lenient.
const ethosu::FusionRules &
getFusionRules(const ethosu::Accelerator *accelerator);

int64_t getTensorAlignment(mlir::Operation *function);
/// Nothing unless the function's state has a region of its own.
std::optional<int8_t> getStateFill(mlir::Operation *function);
/// Empty before allocation.
ethosu::ArenaRegions getArenaRegions(mlir::Operation *function);

/// The most that the size registers of any NPU hold.
constexpr int64_t kMaxMapExtent = limits::kDimension.most;
/// The most that a TFLite tensor, and so a region, can hold.
constexpr int64_t kMaxRegionBytes = INT32_MAX;

/// The size of a ranked tensor of numbers, if it is static and below 2 GiB.
std::optional<int64_t> getTensorBytes(mlir::Type type);
/// Whether the NPU can hold such a tensor's elements: i8, i16 or i32.
bool hasNativeElements(mlir::Type type);
/// Whether a ranked tensor type has elements, and less than 2 GiB of them.
bool isAddressable(mlir::Type type);
/// Whether it also has three dimensions within `kMaxMapExtent`.
bool isFeatureMapShape(mlir::Type type);

/// A shape of any rank as a feature map: the leading dimensions are its height.
ethosu::Shape getMapShape(llvm::ArrayRef<int64_t> shape);
ethosu::Shape getMapShape(mlir::Value tensor);
/// The same, or another shape of as many elements if that one is too large.
ethosu::Shape getFittingShape(mlir::Value tensor);
mlir::RankedTensorType getMapType(ethosu::Shape shape, mlir::Type elementType);
int64_t getElementBits(mlir::Value tensor);

/// The buffer of a tensor that the CPU sees. Foreign elements are held as
/// bytes.
BufferType getInterfaceType(mlir::Type tensor);
/// The buffer that `part` is a view of, through any number of views.
mlir::Value getWholeBuffer(mlir::Value part);

/// The largest divisor of `count` that one dimension can hold.
int64_t getLargestFactor(int64_t count);

/// The result of an operation that `readsWholeRows`, if its inputs go together.
std::optional<ethosu::Shape> inferRows(ethosu::KernelKind kind,
                                       ethosu::Shape ifm, ethosu::Shape ifm2);

/// Which limit of the hardware a window breaks, if any does.
std::optional<std::string> findWindowFault(const ethosu::Limits &own,
                                           ethosu::KernelKind kind,
                                           WindowAttr window);

using ethosu::Command;

} // namespace carina::npu

#include "carina/Dialect/NPU/IR/NPUInterfaces.h.inc"

#define GET_OP_CLASSES
#include "carina/Dialect/NPU/IR/NPUOps.h.inc"

#endif // CARINA_DIALECT_NPU_IR_NPU_H
