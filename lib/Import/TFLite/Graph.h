//===- Graph.h - The tensors of a TFLite model ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_GRAPH_H
#define CARINA_LIB_IMPORT_TFLITE_GRAPH_H

#include "carina/Dialect/Tosa/TosaBuilder.h"
#include "carina/Formats/TFLiteFile.h"
#include "carina/Support/Error.h"

#include "llvm/Support/Allocator.h"

#include <deque>
#include <map>

namespace carina::tflite {

/// A tensor whose description has been checked: it has elements, its data fits
/// its shape, and its quantisation fits its shape and type.
struct GraphTensor : TensorInfo {
  bool isConstant() const { return !data.empty(); }
  int64_t getRank() const { return std::ssize(shape); }
  float getScale() const { return scales.front(); }
  bool isUnsigned() const { return type == ElementType::UInt8; }
  int getBits() const { return 8 * static_cast<int>(getElementBytes(type)); }

  /// Whether it is int8, uint8 or int16.
  bool isNarrow() const {
    return llvm::is_contained(
        {ElementType::Int8, ElementType::UInt8, ElementType::Int16}, type);
  }

  /// Operators see uint8 as int8, less 128. These are in that form.
  int64_t getZeroPoint() const {
    return zeroPoints.front() - (isUnsigned() ? 128 : 0);
  }
  int64_t getMin() const { return llvm::minIntN(getBits()); }
  int64_t getMax() const { return llvm::maxIntN(getBits()); }

  /// What an operator that pads it fills in.
  int64_t getPadding() const {
    if (isNarrow() && !scales.empty())
      return getZeroPoint();
    return isUnsigned() ? INT8_MIN : 0;
  }

  /// The logarithm of a scale that the reference takes for a power of two.
  std::optional<int> getScaleExponent() const;

  /// Adds the zero point to a whole number of steps, and saturates.
  int64_t encode(double steps) const;

  bool isQuantizedLike(const GraphTensor &other) const {
    return type == other.type && scales == other.scales &&
           zeroPoints == other.zeroPoints;
  }

  /// Whether it is a constant that holds nothing but its zero point.
  bool isZero() const;

  /// The elements of an int32 or int64 constant.
  llvm::SmallVector<int64_t> readIndices() const;

  /// The real numbers that a float or quantised constant stands for.
  std::vector<float> readFloats() const;

  /// Its name in quotes, or its number if it has none.
  std::string label;
  bool isVariable = false;
  /// Whether only the CPU operator that writes it knows its shape.
  bool hasUnknownShape = false;
  /// Whether the file has it in another form: sparse, in 4 bits or in blocks.
  bool isDecoded = false;
  uint32_t buffer = 0;
  llvm::ArrayRef<uint8_t> data;
  /// As it is stored. Null for a constant, and until the tensor is computed.
  mlir::Value value;
  /// If it is a float function of one 8-bit tensor: that, and its 256 results.
  const GraphTensor *argument = nullptr;
  std::vector<float> results;
};

/// Something that lasts from one inference to the next. It is an argument and
/// a result of the function, and starts at its zero point.
struct State {
  TensorInfo info;
  mlir::BlockArgument argument;
  /// The latest.
  mlir::Value value;
  /// Its name, if other entries have it too.
  std::string variable;
};

/// The operands of SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND.
struct Blocks {
  /// Rows and columns.
  std::array<int64_t, 2> sizes;
  /// What is padded or cropped: top, bottom, left and right.
  std::array<int64_t, 4> margins;
};

/// What a SPACE_TO_BATCH_ND has made its result of.
struct Blocked {
  mlir::Value source;
  int64_t padding = 0;
  Blocks blocks;
};

/// "[1, 8, 8, 3]".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// Whether a tensor of this shape has elements, and takes less than 2 GiB.
bool isValidShape(ElementType type, llvm::ArrayRef<int64_t> shape);

inline std::vector<const Operator *> getOperators(const SubGraph &subgraph) {
  return toVector<const Operator *>(subgraph.operators());
}

std::vector<int32_t> getInputsAndOutputs(const Operator &op);

/// If `op`, which may be null, turns int8 into uint8: its operand.
mlir::Value findSignedForm(mlir::Operation *op);

/// Null if the operator's code is out of range.
std::optional<BuiltinOperator> findBuiltinOperator(const Model &model,
                                                   const Operator &op);

/// Whether it has operators for an Ethos-U.
bool isCompiled(const Model &model);

/// A subgraph of a model, and the TOSA values of its tensors.
class Graph {
public:
  /// The first subgraph.
  Graph(llvm::ArrayRef<uint8_t> file, const Model &model, TosaBuilder &builder)
      : file(file), model(model), builder(builder),
        subgraph(model.subgraphs()->Get(0)) {}

  /// Another one. The data of its constants lasts as long as this graph.
  Graph enter(const SubGraph &other) const;
  const SubGraph &getSubgraph() const { return *subgraph; }

  /// Null if the index is out of range.
  const Tensor *findEntry(int64_t index) const;
  /// Whether the file has a value for it.
  bool hasData(const Tensor &entry) const;

  const Model &getModel() const { return model; }

  /// Checks a tensor when it is first asked for, so that one which nothing
  /// uses cannot get the model refused.
  llvm::Expected<GraphTensor &> getTensor(int64_t index);

  /// Null where `getTensor` fails.
  GraphTensor *findTensor(int64_t index);

  bool isConstant(int64_t index) {
    const GraphTensor *tensor = findTensor(index);
    return tensor && tensor->isConstant();
  }

  /// One of the empty tensors in which an operator keeps inner scales.
  std::optional<TensorInfo> findIntermediate(const Operator &op,
                                             size_t position) const;

  /// The tensor's type in TOSA.
  mlir::RankedTensorType getType(const GraphTensor &tensor);

  /// The value of a constant or computed tensor, reshaped to `shape`.
  mlir::Value getValue(const GraphTensor &tensor,
                       llvm::ArrayRef<int64_t> shape);

  /// As `getValue`, but uint8 becomes int8.
  mlir::Value getSignedValue(const GraphTensor &tensor,
                             llvm::ArrayRef<int64_t> shape);

  /// Sets the value of a computed tensor from its signed form.
  void setSignedValue(GraphTensor &tensor, mlir::Value value);

  /// A copy that lasts, for the data of a constant.
  llvm::ArrayRef<uint8_t> keep(llvm::ArrayRef<uint8_t> bytes);
  /// Whether there is time and memory left to fold so many more elements.
  bool mayFold(int64_t elements);

  /// The state that `tensor` describes, which the first call creates.
  State &getState(const GraphTensor &tensor);
  /// Null unless that state has been created.
  mlir::Value findStateArgument(const GraphTensor &tensor) const;
  const std::deque<State> &getStates() const { return states; }

  /// Whether the last error was a limit of Carina's, not a fault of the model.
  bool hasHitLimit = false;

  /// The results of SPACE_TO_BATCH_ND.
  llvm::DenseMap<mlir::Value, Blocked> blocked;
  /// Operations that go at the end, with what only they use, if they are
  /// unused.
  llvm::DenseSet<mlir::Operation *> superseded;

  /// A float32 constant with the values of a float16 or quantised one.
  const GraphTensor &dequantize(const GraphTensor &constant);

private:
  /// The data that is not in the file, for all subgraphs.
  struct Store {
    llvm::BumpPtrAllocator memory;
    llvm::DenseMap<const Tensor *, llvm::ArrayRef<uint8_t>> decoded;
    int64_t decodedBytes = 0, foldedElements = 0;
  };

  llvm::Expected<GraphTensor> readTensor(int64_t index);
  /// Gives a constant that is stored in another form its plain one.
  llvm::Error decode(GraphTensor &tensor, const Tensor &entry);

  llvm::ArrayRef<uint8_t> file;
  const Model &model;
  TosaBuilder &builder;
  const SubGraph *subgraph;
  std::shared_ptr<Store> store = std::make_shared<Store>();
  std::map<int64_t, GraphTensor> tensors;
  std::deque<State> states;
  std::map<const GraphTensor *, State *> statesByTensor;
  /// The signed form of the elements of a uint8 constant.
  std::map<std::pair<const uint8_t *, size_t>, std::vector<uint8_t>> signedData;
  /// The float32 form of a constant, and the elements that it points to.
  std::map<const GraphTensor *, std::pair<GraphTensor, std::vector<float>>>
      dequantized;
  /// By their data, so that the tensors which share a buffer still do.
  std::map<std::pair<const uint8_t *, size_t>, mlir::DenseResourceElementsAttr>
      resources;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_GRAPH_H
