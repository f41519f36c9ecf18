//===- CLGPU.h - The clgpu dialect ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_CLGPU_IR_CLGPU_H
#define CARINA_DIALECT_CLGPU_IR_CLGPU_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace carina::clgpu {

/// On a function: its `PlanAttr`.
constexpr llvm::StringLiteral kPlanAttrName = "clgpu.plan";
/// Marks a function as a kernel.
constexpr llvm::StringLiteral kKernelAttrName = "clgpu.kernel";
/// On an allocated plan: the arena's size in bytes.
constexpr llvm::StringLiteral kArenaAttrName = "clgpu.arena_bytes";
/// On an argument of an allocated plan: its byte offset in the arena.
constexpr llvm::StringLiteral kOffsetAttrName = "clgpu.offset";

/// On a layer: it is computed in the kernel of its users, in local memory.
constexpr llvm::StringLiteral kStagedAttrName = "clgpu.staged";
/// On a kernel: the only work-group with which it is right.
constexpr llvm::StringLiteral kGroupAttrName = "clgpu.group";
/// On a kernel's argument: the bytes of which its address must be a multiple.
constexpr llvm::StringLiteral kAlignmentAttrName = "clgpu.alignment";

/// The most coordinates that a region may have.
constexpr int64_t kMaxCoordinates = 16;

/// The widest vector.
constexpr int64_t kMaxLanes = 16;

/// A GPU's widest access.
constexpr int64_t kAccessBytes = 16;

/// A vector load may begin or end this far outside its tensor, so nothing that
/// the same launch writes may lie closer.
constexpr int64_t kMarginBytes = kMaxLanes * sizeof(int64_t);

/// Whether kernels can hold a tensor or buffer of this type.
bool isStorable(mlir::Type type);

/// The type in memory of an element, or of a shaped type's elements: a float
/// or a signless integer of 8, 16, 32 or 64 bits.
mlir::Type getStorageType(mlir::Type type);
int64_t getStorageBytes(mlir::Type type);

/// `f32`, `i32` or `i64`: the type in which bodies see such elements.
mlir::Type getComputeType(mlir::Type type);

/// The number of values that each coordinate of a layer's region takes.
llvm::SmallVector<int64_t> getExtents(mlir::Region &region);

/// The attribute in which reads and indices keep their coordinates.
mlir::AffineMap getCoordinateMap(mlir::MLIRContext *context,
                                 llvm::ArrayRef<mlir::AffineExpr> coordinates);

} // namespace carina::clgpu

#include "carina/Dialect/CLGPU/IR/CLGPUDialect.h.inc"
#include "carina/Dialect/CLGPU/IR/CLGPUEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUTypes.h.inc"

#include "carina/Dialect/CLGPU/IR/CLGPUInterfaces.h.inc"

#define GET_OP_CLASSES
#include "carina/Dialect/CLGPU/IR/CLGPUOps.h.inc"

namespace carina::clgpu {

/// Whether a kernel has any of these operations.
template <typename... Ops>
bool contains(mlir::Operation *kernel) {
  return kernel
      ->walk([](mlir::Operation *op) {
        return llvm::isa<Ops...>(op) ? mlir::WalkResult::interrupt()
                                     : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

} // namespace carina::clgpu

#endif // CARINA_DIALECT_CLGPU_IR_CLGPU_H
