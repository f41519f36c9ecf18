//===- Builders.h - Common sequences of operations --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_BUILDERS_H
#define CARINA_DIALECT_NPU_IR_BUILDERS_H

#include "carina/Dialect/NPU/IR/NPU.h"

#include "mlir/IR/Builders.h"

namespace carina::npu {

/// `tensor` as a feature map of `shape`.
mlir::Value toMap(mlir::OpBuilder &builder, mlir::Location loc,
                  mlir::Value tensor, ethosu::Shape shape);

/// Converts a map to `bits` bits, between zero points and with saturation.
mlir::Value createUnitRescale(mlir::OpBuilder &builder, mlir::Location loc,
                              mlir::Value map, unsigned bits,
                              int64_t inputZp = 0, int64_t outputZp = 0);

/// A convolution, whose result type follows from its input's.
mlir::Value createConv(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value input, WindowAttr window,
                       ethosu::Shape output, mlir::ElementsAttr weights,
                       mlir::ElementsAttr bias = {}, int64_t inputZp = 0,
                       int64_t weightZp = 0);

/// The inner of two dimensions that hold `count` elements between them. Without
/// such factors, `count` itself.
int64_t getInnerExtent(int64_t count);
/// The boxes of `whole` that are each small enough for a feature map.
llvm::SmallVector<Access> splitIntoMaps(const Access &whole);

/// Builds a tensor from pieces, which between them must cover it once.
class Assembler {
public:
  /// One loop of a copy, and how far each turn moves in source and result.
  struct Loop {
    int64_t count = 1;
    int64_t from = 0;
    int64_t to = 0;
  };

  Assembler(mlir::OpBuilder &builder, mlir::Location loc,
            mlir::RankedTensorType type)
      : builder(builder), loc(loc), type(type) {}

  /// Puts a map at the given element and strides of the result.
  void place(mlir::Value map, int64_t offset, int64_t rowStride,
             int64_t columnStride);
  /// Copies with a nest of loops of any depth, starting at the two elements.
  void copy(mlir::Value source, int64_t from, int64_t to,
            llvm::ArrayRef<Loop> loops);
  /// Copies all of `source` to a box of the result.
  void insert(mlir::Value source, llvm::ArrayRef<int64_t> origin);
  /// Inserts `source` and fills what is around it. `amounts` has what is before
  /// and after it on each axis.
  void insertPadded(mlir::Value source, llvm::ArrayRef<int64_t> amounts,
                    int64_t value);

  /// Says that `count` more pieces will come. False if they are too many, and
  /// then none need be made.
  bool reserve(int64_t count);
  /// Records a fault of a piece, if there is one. False if any is recorded.
  bool check(std::optional<std::string> found);
  /// Why there is no result: the limit that the pieces break.
  std::optional<std::string> getFault() const { return fault; }
  /// Null if there is a fault.
  mlir::Value finish();

private:
  /// Copies the last three of `loops` at a time. `move` makes a piece of each
  /// part that is read, and says where it goes.
  void copyParts(mlir::Value source, int64_t from, int64_t to,
                 llvm::ArrayRef<Loop> loops,
                 llvm::function_ref<void(mlir::Value, int64_t)> move);
  /// These are false if the hardware cannot, or would gain nothing.
  bool transpose(mlir::Value source, int64_t from, int64_t to,
                 llvm::ArrayRef<Loop> loops);
  bool reverse(mlir::Value source, int64_t from, int64_t to,
               llvm::ArrayRef<Loop> loops);
  const ethosu::Accelerator &getHardware() const;

  mlir::OpBuilder &builder;
  mlir::Location loc;
  mlir::RankedTensorType type;
  llvm::SmallVector<mlir::Value> pieces;
  llvm::SmallVector<mlir::Attribute> accesses;
  std::optional<std::string> fault;
};

} // namespace carina::npu

#endif // CARINA_DIALECT_NPU_IR_BUILDERS_H
