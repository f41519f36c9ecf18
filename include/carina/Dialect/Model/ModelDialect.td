//===- ModelDialect.td - What TOSA has no place for --------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_MODEL_MODELDIALECT_TD
#define CARINA_DIALECT_MODEL_MODELDIALECT_TD

include "mlir/IR/OpBase.td"

def Carina_Dialect : Dialect {
  let name = "carina";
  let cppNamespace = "::carina";
  let summary = "What a model has and TOSA has no place for";
  let description = [{
    The dialect consists of attributes with built-in values, which it verifies.
    An imported model so stays plain TOSA, which tools without Carina can read.

    | Attribute | On | Holds |
    |---|---|---|
    | `carina.name` | argument, result | The tensor's name |
    | `carina.signature_name` | argument, result | Its name in the signature |
    | `carina.scales`, `carina.zero_points` | argument, result | Its quantisation: `array<f32>` and `array<i64>` of one length |
    | `carina.quantized_dimension` | argument, result | The axis of per-channel scales, if not 0 |
    | `carina.unsigned` | argument, result | Marks an `i8` as uint8 |
    | `carina.state` | argument, result | Marks state: the last arguments, whose next values are the last results |
    | `carina.variable` | argument, result | The name under which other entries have this state too |
    | `carina.type` | argument, result | The type that the application sees, if the value's own only says how it is stored |
    | `carina.signature` | function | The signature's key |
    | `carina.source` | function | A TFLite model with the CPU operators, signatures and metadata |
    | `carina.fallback` | function | The operators that the function was imported from, until it is partitioned |
    | `carina.no_overflow` | `tosa.mul`, `tosa.logical_left_shift` | Promises that the exact result fits 32 bits |

    An operator for the CPU is a `tosa.custom` of the domain `tflite`, with these:

    | Attribute | Holds |
    |---|---|
    | `carina.operator` | Its number in `carina.source` |
    | `carina.inputs`, `carina.outputs` | Which of its inputs and outputs the operands and results are |
    | `carina.ordered` | Present if it may have effects, and so keeps its place among its like |
    | `carina.reason` | Why it is left to the CPU |
    | `carina.callees` | For a WHILE or IF whose subgraphs are compiled: the two private functions that it runs |
    | `carina.arguments` | For each input of such an operator, the position of an operand or a constant |
  }];
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

#endif // CARINA_DIALECT_MODEL_MODELDIALECT_TD
