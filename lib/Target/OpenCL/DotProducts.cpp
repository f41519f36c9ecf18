//===- DotProducts.cpp - Each vendor's dot product ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "DotProducts.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace carina;
using namespace carina::clgpu;

static constexpr DotSpelling kSpellings[] = {
    {"cl_khr_integer_dot_product", false,
     "(dot_4x8packed_ss_int(as_uint(a), as_uint(b)) + (sum))", "-cl-std=CL3.0"},
    {"cl_arm_integer_dot_product_accumulate_int8", false,
     "arm_dot_acc(as_char4(a), as_char4(b), sum)", "-DARM_DOT_ACC"},
    {"cl_arm_integer_dot_product_int8", false,
     "(arm_dot(as_char4(a), as_char4(b)) + (sum))", "-DARM_DOT"},
    {"cl_khr_integer_dot_product", true,
     "dot_acc_sat_4x8packed_su_int(as_uint(a), as_uint(b), sum)",
     "-cl-std=CL3.0"},
    {"cl_qcom_dot_product8", true, "qcom_dot8_acc(as_uint(a), as_uint(b), sum)",
     "-DQCOM_DOT8"}};

llvm::SmallVector<DotSpelling> clgpu::getDotSpellings(bool isUnsigned) {
  return llvm::filter_to_vector(llvm::ArrayRef(kSpellings),
                                [&](const DotSpelling &spelling) {
                                  return spelling.isUnsigned == isUnsigned;
                                });
}

std::string clgpu::defineDotMacro(bool isUnsigned) {
  llvm::SmallVector<DotSpelling> spellings = getDotSpellings(isUnsigned);
  auto define = [&](const DotSpelling &spelling) {
    return llvm::formatv("#define {0}(a, b, sum) {1}\n",
                         getDotMacro(isUnsigned), spelling.call)
        .str();
  };
  std::string text;
  for (const DotSpelling &vendor : llvm::drop_begin(spellings))
    text += llvm::formatv(
        "#{0} defined({1})\n#pragma OPENCL EXTENSION {2} : enable\n{3}",
        text.empty() ? "if" : "elif", vendor.options.drop_front(2),
        vendor.extension, define(vendor));
  return text + "#else\n" + define(spellings.front()) + "#endif\n";
}
