//===- PackageKernel.cpp - A part of the model on OpenCL ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "carina/Formats/PackageOperator.h"

#include <algorithm>

using namespace carina;
using namespace carina::delegate;

static MaybeFailure take(CarinaError *error) {
  if (!error)
    return std::nullopt;
  Failure failure{carinaErrorGetMessage(error)};
  carinaErrorDestroy(error);
  return failure;
}

namespace {
class PackageKernel : public Kernel {
public:
  PackageKernel(const litert::Node &node, Settings settings)
      : Kernel(node), settings(std::move(settings)) {}
  ~PackageKernel() override {
    carinaSessionDestroy(session);
    carinaPackageDestroy(package);
  }

  MaybeFailure load(litert::Context &context, ByteSpan options) override;
  MaybeFailure prepare(litert::Context &context) override;
  MaybeFailure invoke(litert::Context &context) override;

private:
  Settings settings;
  /// Only if the application has not aligned the model.
  std::vector<uint8_t> copy;
  CarinaPackage *package = nullptr;
  CarinaSession *session = nullptr;
  std::vector<CarinaInput> sources;
  std::vector<CarinaOutput> targets;
  /// LiteRT gives no memory to an output that nothing reads.
  std::vector<std::vector<uint8_t>> unread;
  bool hasState = false;
};
} // namespace

MaybeFailure PackageKernel::load(litert::Context &context, ByteSpan options) {
  if (!std::ranges::equal(options, clpkg::kOperatorOptions))
    return Failure::because(
        "the file is damaged or for another version of the delegate: it has ",
        options.empty() ? 0 : int{options.front()}, ", and this is ",
        int{clpkg::kOperatorVersion}, "; compile the model again");
  ByteSpan bytes = inputs.empty()
                       ? ByteSpan()
                       : getConstant(context.tensors[inputs.front()]);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(uint64_t) != 0)
    bytes = copy = {bytes.begin(), bytes.end()};
  if (auto failure =
          take(carinaPackageOpenMemory(bytes.data(), bytes.size(), &package)))
    return failure;
  sources.resize(carinaPackageGetNumInputs(package));
  targets.resize(carinaPackageGetNumOutputs(package));
  unread.resize(targets.size());
  const litert::Tensor &last = context.tensors[inputs.back()];
  hasState = last.isVariable && last.bytes == 1;
  if (inputs.size() != 1 + sources.size() + hasState ||
      outputs.size() != targets.size())
    return Failure::because("its tensors are not those of its package");
  return std::nullopt;
}

MaybeFailure PackageKernel::prepare(litert::Context &context) {
  for (size_t i = 0; i < sources.size(); ++i)
    if (CarinaTensorInfo info = carinaPackageGetInput(package, i);
        !std::ranges::equal(context.tensors[inputs[1 + i]].dimensions->get(),
                            std::span(info.shape, info.rank)))
      return Failure::because(
          "'", info.name, "' was compiled with the shape [",
          joinAll(std::span(info.shape, info.rank)),
          "]; for another, compile the model with --input-shape");
  if (session)
    return std::nullopt;
  carinaIsolateDrivers();
  CarinaSessionOptions options = {
      .device = settings.device ? settings.device->c_str() : nullptr,
      .tier = settings.tier,
      .cacheDirectory =
          settings.cacheDirectory ? settings.cacheDirectory->c_str() : nullptr};
  return take(carinaSessionCreate(package, &options, &session));
}

MaybeFailure PackageKernel::invoke(litert::Context &context) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const litert::Tensor &tensor = context.tensors[inputs[1 + i]];
    sources[i] = {tensor.data, tensor.bytes};
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    const litert::Tensor &tensor = context.tensors[outputs[i]];
    unread[i].resize(tensor.data ? 0 : tensor.bytes);
    targets[i] = {tensor.data ? tensor.data : unread[i].data(), tensor.bytes};
  }
  if (hasState && !std::exchange(*context.tensors[inputs.back()].data, 1))
    carinaSessionReset(session);
  return take(carinaSessionRun(session, sources.data(), sources.size(),
                               targets.data(), targets.size()));
}

std::unique_ptr<Kernel> delegate::createPackageKernel(const litert::Node &node,
                                                      Settings settings) {
  return std::make_unique<PackageKernel>(node, std::move(settings));
}
