//===- Lstm.h - The operands of TFLite's LSTM -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_IMPORT_TFLITE_LSTM_H
#define CARINA_LIB_IMPORT_TFLITE_LSTM_H

namespace carina::tflite::lstm {

enum Gate { InputGate, ForgetGate, CellGate, OutputGate, NumGates };

/// The operator's inputs. Most are the first of one for each gate.
enum Input {
  InputWeights = 1,
  RecurrentWeights = 5,
  InputPeephole = 9,
  ForgetPeephole,
  OutputPeephole,
  Biases,
  ProjectionWeights = 16,
  ProjectionBias,
  HiddenState,
  CellState,
  LayerNormWeights,
};

} // namespace carina::tflite::lstm

#endif // CARINA_LIB_IMPORT_TFLITE_LSTM_H
