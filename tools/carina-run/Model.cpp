//===- Model.cpp - The runtime's C API, for carina-run --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Model.h"

#include "carina/Formats/Package.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/STLExtras.h"

using namespace carina;
using namespace carina::tool;
using llvm::ArrayRef;
using llvm::Error;

Error tool::take(CarinaError *error) {
  if (!error)
    return Error::success();
  std::string message = carinaErrorGetMessage(error);
  carinaErrorDestroy(error);
  return llvm::createStringError(message);
}

static TensorInfo convert(const CarinaTensorInfo &info) {
  return {info.name,
          static_cast<ElementType>(info.type),
          ArrayRef(info.shape, info.rank),
          ArrayRef(info.scales, info.numScales),
          ArrayRef(info.zeroPoints, info.numZeroPoints),
          info.quantizedDimension};
}

llvm::Expected<Model> Model::open(const std::string &path,
                                  const std::string &entry) {
  CarinaPackage *package = nullptr;
  if (Error error = take(carinaPackageOpen(path.c_str(), &package)))
    return error;
  std::unique_ptr<CarinaPackage, Destroy> owner(package);
  size_t number = 0;
  if (!entry.empty())
    if (Error error =
            take(carinaPackageFindEntry(package, entry.c_str(), &number)))
      return makeError("{0}: {1}", path, toString(std::move(error)));
  return Model(owner.release(), path, number);
}

llvm::Expected<Model> Model::openMemory(ArrayRef<uint8_t> file) {
  CarinaPackage *package = nullptr;
  if (Error error =
          take(carinaPackageOpenMemory(file.data(), file.size(), &package)))
    return error;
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

Error Model::startAllEntries() {
  for (size_t i = 0; i < carinaPackageGetNumEntries(package.get()); ++i)
    if (Error error = take(carinaSessionSelectEntry(session.get(), i)))
      return error;
  return take(carinaSessionSelectEntry(session.get(), entry));
}

Error Model::start(const CarinaSessionOptions &options) {
  CarinaSession *created = nullptr;
  if (Error error = take(carinaSessionCreateForEntry(package.get(), entry,
                                                     &options, &created)))
    return error;
  session.reset(created);
  for (const TensorInfo &info : outputInfos)
    outputs.push_back(
        {info.type, info.shape, std::vector<uint8_t>(getByteSize(info))});
  return Error::success();
}

template <typename Buffer, typename Tensors>
static llvm::SmallVector<Buffer> getBuffers(Tensors &tensors) {
  llvm::SmallVector<Buffer> buffers;
  for (auto &tensor : tensors)
    buffers.push_back({tensor.bytes.data(), tensor.bytes.size()});
  return buffers;
}

Error Model::run(ArrayRef<Tensor> inputs) {
  auto sources = getBuffers<CarinaInput>(inputs);
  auto targets = getBuffers<CarinaOutput>(outputs);
  return take(carinaSessionRun(session.get(), sources.data(), sources.size(),
                               targets.data(), targets.size()));
}

Error Model::prepare() { return take(carinaSessionPrepare(session.get())); }

llvm::Expected<std::vector<Model::LaunchTime>>
Model::profile(ArrayRef<Tensor> inputs) {
  std::vector<LaunchTime> times;
  auto add = [](const char *operatorName, const char *kernel,
                uint64_t nanoseconds, uint64_t products, void *list) {
    static_cast<std::vector<LaunchTime> *>(list)->push_back(
        {operatorName, kernel, nanoseconds * 1e-6, products});
  };
  auto sources = getBuffers<CarinaInput>(inputs);
  if (Error error = take(carinaSessionProfile(session.get(), sources.data(),
                                              sources.size(), add, &times)))
    return error;
  return times;
}

llvm::Expected<std::vector<uint8_t>> Model::ship() {
  std::vector<PackageBinary> binaries;
  auto add = [](const uint32_t *programs, size_t numPrograms,
                const uint8_t *data, size_t bytes, void *list) {
    static_cast<std::vector<PackageBinary> *>(list)->push_back(
        {.programs = ArrayRef(programs, numPrograms),
         .data = ArrayRef(data, bytes)});
  };
  if (Error error =
          take(carinaSessionExportBinaries(session.get(), add, &binaries)))
    return error;

  auto bytes = readFile(path);
  auto copy = bytes ? readPackage(*bytes) : bytes.takeError();
  if (!copy)
    return copy.takeError();
  // Binaries for other devices stay, so that one package can serve several.
  CarinaDeviceInfo device = getStatus().device;
  llvm::erase_if(copy->binaries, [&](const PackageBinary &binary) {
    return binary.device == device.name && binary.driver == device.driver;
  });
  for (PackageBinary &binary : binaries) {
    binary.device = device.name;
    binary.driver = device.driver;
    copy->binaries.push_back(std::move(binary));
  }
  return writePackage(*copy);
}
