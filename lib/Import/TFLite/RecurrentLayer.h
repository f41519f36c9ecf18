//===- RecurrentLayer.h - What recurrent layers of floats share -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_RECURRENTLAYER_H
#define CARINA_LIB_IMPORT_TFLITE_RECURRENTLAYER_H

#include "Operators.h"

namespace carina::tflite {

/// Unlike other operators, recurrent ones may also end in a tanh.
mlir::LogicalResult checkRecurrentActivation(OperatorImporter &op,
                                             ActivationFunctionType activation);
mlir::Value activateRecurrent(OperatorImporter &op, mlir::Value value,
                              ActivationFunctionType activation);

/// One direction of a layer, whose steps are unrolled. Input 0 is a batch of
/// sequences, or a batch of single steps.
class RecurrentLayer {
public:
  struct Settings {
    ActivationFunctionType activation;
    bool isTimeMajor = true;
    /// For LSTMs. 0 clips nothing.
    float cellClip = 0, projectionClip = 0;
  };

  RecurrentLayer(const OperatorImporter &op, Settings settings)
      : op(op), builder(op.builder), settings(settings) {}
  virtual ~RecurrentLayer() = default;

  mlir::LogicalResult import();

  /// With another that runs from the last step to the first. Their results are
  /// two outputs, or one that joins their channels.
  mlir::LogicalResult importWith(RecurrentLayer &backward, bool isMerged);

  /// A copy, so that each direction can number the inputs in its own way.
  OperatorImporter op;

protected:
  /// It builds nothing, so that a layer which is refused leaves no state.
  virtual mlir::LogicalResult check() = 0;
  /// The results of all steps, in the layout of `getInputShape`.
  virtual mlir::Value build() = 0;

  mlir::LogicalResult checkSequence();
  /// It has three axes.
  llvm::SmallVector<int64_t> getInputShape() const;
  /// In the order in which they are computed.
  llvm::SmallVector<int64_t> getTimes(int64_t steps) const;
  mlir::Value activate(mlir::Value value) {
    return activateRecurrent(op, value, settings.activation);
  }

  TosaBuilder &builder;
  Settings settings;

private:
  /// In the rank of the input.
  mlir::Value buildOutput();

  bool isBackward = false;
};

} // namespace carina::tflite

#endif // CARINA_LIB_IMPORT_TFLITE_RECURRENTLAYER_H
