//===- Model.cpp - The runtime's C API, for carina-run --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Model.h"

#include "carina/Formats/PackageContents.h"
#include "carina/Support/FileSystem.h"

using namespace carina;
using namespace carina::tool;

MaybeFailure tool::take(CarinaError *error) {
  if (!error)
    return std::nullopt;
  std::string message = carinaErrorGetMessage(error);
  carinaErrorDestroy(error);
  return Failure{message};
}

static TensorInfo convert(const CarinaTensorInfo &info) {
  return {info.name,
          static_cast<ElementType>(info.type),
          {info.shape, info.shape + info.rank},
          {info.scales, info.scales + info.numScales},
          {info.zeroPoints, info.zeroPoints + info.numZeroPoints},
          info.quantizedDimension};
}

Result<Model> Model::open(const std::string &path, const std::string &entry) {
  CarinaPackage *package = nullptr;
  if (auto failure = take(carinaPackageOpen(path.c_str(), &package)))
    return *failure;
  std::unique_ptr<CarinaPackage, Destroy> owner(package);
  size_t number = 0;
  if (!entry.empty())
    if (auto failure =
            take(carinaPackageFindEntry(package, entry.c_str(), &number)))
      return Failure::because(path, ": ", failure->message);
  return Model(owner.release(), path, number);
}

Result<Model> Model::openMemory(std::span<const uint8_t> file) {
  CarinaPackage *package = nullptr;
  if (auto failure =
          take(carinaPackageOpenMemory(file.data(), file.size(), &package)))
    return *failure;
  return Model(package, "");
}

Model::Model(CarinaPackage *opened, std::string path, size_t entry)
    : path(std::move(path)), entry(entry), package(opened) {
  CarinaEntryInfo info = carinaPackageGetEntry(opened, entry);
  for (size_t i = 0; i < info.numInputs; ++i)
    inputInfos.push_back(convert(carinaPackageGetEntryInput(opened, entry, i)));
  for (size_t i = 0; i < info.numOutputs; ++i)
    outputInfos.push_back(
        convert(carinaPackageGetEntryOutput(opened, entry, i)));
}

MaybeFailure Model::startAllEntries() {
  for (size_t i = 0; i < carinaPackageGetNumEntries(package.get()); ++i)
    if (auto failure = take(carinaSessionSelectEntry(session.get(), i)))
      return failure;
  return take(carinaSessionSelectEntry(session.get(), entry));
}

MaybeFailure Model::start(const CarinaSessionOptions &options) {
  CarinaSession *created = nullptr;
  if (auto failure = take(carinaSessionCreateForEntry(package.get(), entry,
                                                      &options, &created)))
    return failure;
  session.reset(created);
  for (const TensorInfo &info : outputInfos)
    outputs.push_back(
        {info.type, info.shape, std::vector<uint8_t>(getByteSize(info))});
  return std::nullopt;
}

template <typename Buffer, typename Tensors>
static std::vector<Buffer> getBuffers(Tensors &tensors) {
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (auto &tensor : tensors)
    buffers.push_back({tensor.bytes.data(), tensor.bytes.size()});
  return buffers;
}

MaybeFailure Model::run(std::span<const Tensor> inputs) {
  auto sources = getBuffers<CarinaInput>(inputs);
  auto targets = getBuffers<CarinaOutput>(outputs);
  return take(carinaSessionRun(session.get(), sources.data(), sources.size(),
                               targets.data(), targets.size()));
}

MaybeFailure Model::prepare() {
  return take(carinaSessionPrepare(session.get()));
}

Result<std::vector<Model::LaunchTime>>
Model::profile(std::span<const Tensor> inputs) {
  std::vector<LaunchTime> times;
  auto add = [](const char *operatorName, const char *kernel,
                uint64_t nanoseconds, uint64_t products, void *list) {
    static_cast<std::vector<LaunchTime> *>(list)->push_back(
        {operatorName, kernel, nanoseconds * 1e-6, products});
  };
  auto sources = getBuffers<CarinaInput>(inputs);
  if (auto failure = take(carinaSessionProfile(session.get(), sources.data(),
                                               sources.size(), add, &times)))
    return *failure;
  return times;
}

Result<std::vector<uint8_t>> Model::ship() {
  std::vector<PackageBinary> binaries;
  auto add = [](const uint32_t *programs, size_t numPrograms,
                const uint8_t *data, size_t bytes, void *list) {
    static_cast<std::vector<PackageBinary> *>(list)->push_back(
        {.programs = {programs, programs + numPrograms},
         .data = {data, data + bytes}});
  };
  if (auto failure =
          take(carinaSessionExportBinaries(session.get(), add, &binaries)))
    return *failure;

  auto bytes = standalone::readFile(path);
  auto copy = bytes ? decodePackage(*bytes) : bytes.getFailure();
  if (!copy)
    return copy.getFailure();
  // Binaries for other devices stay, so that one package can serve several.
  CarinaDeviceInfo device = getStatus().device;
  std::erase_if(copy->binaries, [&](const PackageBinary &binary) {
    return binary.device == device.name && binary.driver == device.driver;
  });
  for (PackageBinary &binary : binaries) {
    binary.device = device.name;
    binary.driver = device.driver;
    copy->binaries.push_back(std::move(binary));
  }
  return encodePackage(*copy);
}
