//===- NPUOps.cpp - The generated operations ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// Generated code compiles slowly, so nothing that changes lives here.
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/NPU.h"

#include "Syntax.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

#include "carina/Dialect/NPU/IR/NPUInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "carina/Dialect/NPU/IR/NPUOps.cpp.inc"
