//===- NPUOps.td - All of the npu dialect ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_DIALECT_NPU_IR_NPUOPS_TD
#define CARINA_DIALECT_NPU_IR_NPUOPS_TD

include "carina/Dialect/NPU/IR/BufferOps.td"
include "carina/Dialect/NPU/IR/CommandOps.td"
include "carina/Dialect/NPU/IR/GraphOps.td"
include "carina/Dialect/NPU/IR/ScheduleOps.td"

#endif // CARINA_DIALECT_NPU_IR_NPUOPS_TD
