//===- OpenCLFlags.cpp - The options of the OpenCL target -----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "OpenCLFlags.h"

using namespace carina;
using namespace carina::tool;

OpenCLFlags::OpenCLFlags(Command &command)
    : precision("precision", cl::desc("OpenCL: how to store floats"),
                getPrecisionValues(), cl::sub(command), cl::cat(getCategory())),
      deviceClasses("device-class", cl::desc("OpenCL: the devices to plan for"),
                    clgpu::getDeviceClassesValues(), cl::sub(command),
                    cl::cat(getCategory())),
      transposed("transposed-method",
                 cl::desc("OpenCL: how to compute transposed convolutions"),
                 clgpu::getTransposedMethodValues(), cl::sub(command),
                 cl::cat(getCategory())),
      tiers("tiers", cl::desc("OpenCL: the plans to include"),
            clgpu::getTiersValues(), cl::sub(command), cl::cat(getCategory())),
      family("gpu", cl::desc("OpenCL: the GPUs to choose tiles for"),
             clgpu::getGPUFamilyValues(), cl::sub(command),
             cl::cat(getCategory())),
      winograd("winograd",
               cl::desc("OpenCL: Winograd for large 3x3 convolutions"),
               getWinogradValues(), cl::sub(command), cl::cat(getCategory())),
      tuningPath("tuning", cl::value_desc("FILE"),
                 cl::desc("OpenCL: the tiles that 'carina tune' has found"),
                 cl::sub(command), cl::cat(getCategory())) {}

bool OpenCLFlags::owns(const cl::Option &option) const {
  return llvm::is_contained<const cl::Option *>({&precision, &deviceClasses,
                                                 &transposed, &tiers, &family,
                                                 &winograd, &tuningPath},
                                                &option);
}
