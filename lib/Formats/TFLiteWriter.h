//===- TFLiteWriter.h - Builds a .tflite out of another ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_FORMATS_TFLITEWRITER_H
#define CARINA_LIB_FORMATS_TFLITEWRITER_H

#include "carina/Formats/TFLiteFile.h"

#include "llvm/ADT/DenseMap.h"

#include <map>

namespace carina::tflite {

/// From the numbers of tensors in the source to those in the new model.
using TensorNumbers = std::map<int32_t, int32_t>;

/// Gives `tensor` the name, type, shape and quantisation of `info`.
void describe(const TensorInfo &info, TensorT &tensor);

/// The fields of an operator's options that hold the numbers of subgraphs.
std::vector<flatbuffers::voffset_t> getCalleeFields(BuiltinOperator code);

/// Writes a model whose first subgraph mixes new operators and tensors with
/// copies from the first subgraph of a source. If the source is damaged,
/// `finish` says so.
class ModelWriter {
public:
  /// `source` is the root of `file`, or null if nothing is copied.
  ModelWriter(llvm::ArrayRef<uint8_t> file, const Model *source);
  /// From now on, copies come from this file.
  void setSource(llvm::ArrayRef<uint8_t> newFile, const Model *newSource);

  /// Equal contents share a buffer, so `bytes` must outlive the writer.
  uint32_t addBuffer(llvm::ArrayRef<uint8_t> bytes);
  int32_t addTensor(const TensorT &tensor);
  void addCustomOperator(llvm::StringRef name, llvm::ArrayRef<uint8_t> options,
                         const std::vector<int32_t> &inputs,
                         const std::vector<int32_t> &outputs);
  void addOperator(BuiltinOperator code, const std::vector<int32_t> &inputs,
                   const std::vector<int32_t> &outputs,
                   const BuiltinOptionsUnion &options = {});
  void addMetadata(llvm::StringRef name, llvm::ArrayRef<uint8_t> bytes);
  void addSignature(const SignatureDefT &signature);

  /// Gives tensors of the source's first subgraph other shapes, by number.
  void replaceShapes(std::map<int32_t, std::vector<int64_t>> replacements) {
    shapes = std::move(replacements);
  }

  /// For a model that is only compared with others. Options are otherwise
  /// copied with whatever lies behind them.
  void normaliseVariableOptions() { normalisesOptions = true; }

  /// From now on, tensors and operators are copied from this subgraph.
  void copyFrom(int32_t subgraph) {
    graph = source->subgraphs()->Get(subgraph);
  }

  /// A tensor of the source, ready to be changed and added.
  std::unique_ptr<TensorT> unpackTensor(int32_t index);
  /// These copy the tensors that `numbers` lacks, and enter them there.
  std::vector<int32_t> copyTensors(llvm::ArrayRef<int32_t> indices,
                                   TensorNumbers &numbers);
  void copyOperator(int64_t index, TensorNumbers &numbers);

  /// Ends the subgraph. Without a name, it takes that of the one it copies.
  void finishGraph(const std::vector<int32_t> &inputs,
                   const std::vector<int32_t> &outputs,
                   const char *name = nullptr);
  /// Copies the other subgraphs, if a copied operator may call them.
  void copyOtherGraphs();
  /// Copies the signatures, the metadata other than what a compiler wrote, and
  /// the other subgraphs if a signature or a copied operator may call them.
  void copySurroundings(const TensorNumbers &numbers);
  void copyMetadata();

  /// By operator, the subgraphs that it runs instead of those that it names.
  using Callees = std::map<int64_t, std::vector<int32_t>>;
  /// Copies a whole subgraph of the source. Its tensors keep their numbers.
  void copyGraph(const SubGraph &other, Callees newCallees = {});

  /// How many subgraphs `copySurroundings` leaves, if an operator calls one.
  int32_t getNumSourceGraphs() const {
    return source ? source->subgraphs()->size() : 1;
  }
  size_t getNumGraphs() const { return graphs.size(); }
  /// The tensors of all finished subgraphs.
  size_t getNumTensors() const { return numTensors; }

  llvm::Expected<std::vector<uint8_t>> finish();

private:
  template <typename T>
  using Offsets = std::vector<flatbuffers::Offset<T>>;

  template <typename T>
  T valueOr(llvm::Expected<T> value, T fallback);
  uint32_t copyBuffer(uint32_t index);
  uint32_t addCode(const OperatorCodeT &code);
  flatbuffers::Offset<void> copyOptions(const void *table);
  llvm::ArrayRef<uint8_t> getCustomOptions(const Operator &op);

  llvm::ArrayRef<uint8_t> file;
  const Model *source = nullptr;
  /// The subgraph that is copied from.
  const SubGraph *graph = nullptr;
  /// Where the source keeps the data of its buffers, in order.
  std::vector<llvm::ArrayRef<uint8_t>> sourceData;
  std::map<int32_t, std::vector<int64_t>> shapes;
  Callees callees;
  std::string firstError;
  bool callsGraphs = false, normalisesOptions = false;
  size_t numTensors = 0;

  flatbuffers::FlatBufferBuilder builder;
  llvm::DenseMap<llvm::ArrayRef<uint8_t>, uint32_t> bufferNumbers;
  std::vector<OperatorCodeT> codes;
  Offsets<Buffer> buffers;
  Offsets<Tensor> tensors;
  Offsets<Operator> operators;
  Offsets<SubGraph> graphs;
  Offsets<Metadata> metadata;
  Offsets<SignatureDef> signatures;
  std::vector<int32_t> metadataBuffers;
};

} // namespace carina::tflite

#endif // CARINA_LIB_FORMATS_TFLITEWRITER_H
