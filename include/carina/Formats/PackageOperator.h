//===- PackageOperator.h - A package as a TFLite operator -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_FORMATS_PACKAGEOPERATOR_H
#define CARINA_FORMATS_PACKAGEOPERATOR_H

#include <cstdint>

namespace carina::clpkg {

/// A part of a .tflite that the GPU computes. Its inputs are a constant that
/// holds a package, the package's inputs, and if that has state, a variable of
/// one byte. The delegate sets that, and resets the state when it finds it 0.
constexpr const char *kOperatorName = "carina-opencl";

/// Its options are this number as a FlexBuffer.
constexpr uint8_t kOperatorVersion = 1;
constexpr uint8_t kOperatorOptions[] = {kOperatorVersion, 4, 1};

} // namespace carina::clpkg

#endif // CARINA_FORMATS_PACKAGEOPERATOR_H
