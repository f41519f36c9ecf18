//===- KernelBuilder.h - Building a kernel's IR -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DIALECT_CLGPU_KERNELS_KERNELBUILDER_H
#define CARINA_LIB_DIALECT_CLGPU_KERNELS_KERNELBUILDER_H

#include "carina/Dialect/CLGPU/IR/GPUFamily.h"
#include "carina/Dialect/CLGPU/Utils/Layers.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace carina::clgpu {

using Numbers = llvm::SmallVector<Number>;

/// Builds the statements of a kernel.
class CodeBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Number integer(int64_t value);
  /// The vector 0, 1, 2 and so on.
  Number getLaneNumbers(int64_t lanes);
  Number globalId(int64_t axis);
  Number localId(int64_t axis);

  mlir::Value allocate(mlir::Type type, int64_t size);
  mlir::Value advance(mlir::Value pointer, Number index);
  mlir::Value cast(mlir::Value pointer, mlir::Type element);
  mlir::Value choose(Number condition, mlir::Value ifTrue, mlir::Value ifFalse);
  /// Without `type`, widens as `getComputeType` does.
  Number load(mlir::Value pointer, Number index, int64_t lanes = 1,
              mlir::Type type = nullptr);
  void store(Number value, mlir::Value pointer, Number index,
             mlir::Value count = nullptr);
  /// `lanes` lanes of a vector, from `first` on.
  Number extract(Number vector, int64_t first, int64_t lanes = 1);
  Number combineLanes(mlir::arith::AtomicRMWKind kind, Number vector);
  /// The vector of these scalars, or the only one.
  Number join(llvm::ArrayRef<Number> lanes);

  /// Control flow, which is left out where constants decide it.
  Numbers loop(Number begin, Number end, Number step, const Numbers &state,
               llvm::function_ref<Numbers(Number, Numbers)> body);
  void loop(Number begin, Number end, Number step,
            llvm::function_ref<void(Number)> body);
  /// Loops over `share` positions from `begin` on, as far as they are below
  /// `end`.
  void loopOverShare(Number begin, Number share, Number end, int64_t step,
                     llvm::function_ref<void(Number)> body);
  /// Visits the runs of `run` positions below `end` that fall to `item`, when
  /// `items` work-items take turns.
  void loopInTurns(Number item, int64_t items, int64_t end, int64_t run,
                   llvm::function_ref<void(Number)> body);
  Numbers when(Number condition, const Numbers &state,
               llvm::function_ref<Numbers()> body);
  Number either(Number condition, mlir::Type type,
                llvm::function_ref<Number()> ifTrue,
                llvm::function_ref<Number()> ifFalse);
  void when(Number condition, llvm::function_ref<void()> body,
            llvm::function_ref<void()> otherwise = nullptr);

  /// Whether loops start at a `clgpu.hidden_zero`.
  bool keepsLoops = false;

  Numbers wrap(mlir::ValueRange values);
  static llvm::SmallVector<mlir::Value> unwrap(llvm::ArrayRef<Number> numbers) {
    return {numbers.begin(), numbers.end()};
  }

private:
  Number asInteger(Number number);
};

/// A kernel, and what its launch needs.
struct Kernel {
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// The operands that it reads, which follow the one that it writes.
  llvm::SmallVector<Source> inputs;
  std::array<int64_t, 3> grid{1, 1, 1}, group{1, 1, 1};
  /// The parameters of a generic kernel.
  std::optional<llvm::SmallVector<int32_t>> table;
};

/// Where a kernel finds a tensor. Of a staged one it has only `size` elements,
/// from `origin` on.
struct Buffer {
  mlir::Value pointer;
  Number origin = 0;
  int64_t size = 0;
  /// If not 0, it has only so many channels of each pixel.
  int64_t pitch = 0;

  bool isStaged() const { return size != 0; }
};

/// Builds a kernel of either tier from the same calls. Parameters are constants
/// in a specialised kernel, and fold away. A generic kernel loads them, and its
/// pointers, from the launch's table.
class KernelBuilder : public CodeBuilder {
public:
  KernelBuilder(mlir::Location loc, llvm::StringRef name, Tier tier,
                const GPUDescription *gpu = nullptr);

  bool isGeneric() const { return kernel.table.has_value(); }

  /// Null unless the kernel is specialised for a GPU.
  const GPUDescription *getGPU() const { return gpu; }

  /// Moves what the entry block computes to where it is used, though not into
  /// an innermost loop. A GPU has no registers for all of a table.
  void sinkParameters();

  /// Ends the kernel. `items` is rounded up to whole groups.
  Kernel finish(std::array<int64_t, 3> items, std::array<int64_t, 3> group);

  Number parameter(int64_t value);

  /// The pointer that the kernel writes through. Ask for it first.
  mlir::Value getOutput(mlir::Type type);
  /// A generic kernel may take it as a `type` other than its own.
  mlir::Value getInput(Source source, mlir::Type type = nullptr);
  /// The same, unless the tensor is staged.
  Buffer getBuffer(Source source);
  void stage(mlir::Value tensor, Buffer buffer) { staged[tensor] = buffer; }
  bool isStaged(mlir::Value tensor) const { return staged.contains(tensor); }
  /// Local memory, of a size that is known or that the launch gives.
  mlir::Value allocateLocal(mlir::Type type, int64_t size);
  mlir::Value getLocalArgument() {
    return addArgument(getI32Type(), Memory::Local);
  }
  /// The product of integers that fit 24 bits.
  Number multiplyShort(Number lhs, Number rhs);

  /// In a generic kernel: the table, and a pointer to the launch's operand.
  mlir::Value getTable() { return kernel.function->getArgument(2); }
  mlir::Value getOperand(Number position, mlir::Type type, Memory memory);

private:
  mlir::Value addArgument(mlir::Type type, Memory memory);

  Kernel kernel;
  const GPUDescription *gpu;
  llvm::DenseMap<mlir::Value, Buffer> staged;
};

/// A vector type, or `element` for one lane.
mlir::Type getLanesType(mlir::Type element, int64_t lanes);

} // namespace carina::clgpu

#endif // CARINA_LIB_DIALECT_CLGPU_KERNELS_KERNELBUILDER_H
