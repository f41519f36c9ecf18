//===- Runtime.cpp - The runtime's C API ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina-c/Runtime.h"

#include "Handles.h"
#include "MappedFile.h"

#include <algorithm>
#include <cstring>

using namespace carina;
using namespace carina::runtime;

static_assert(static_cast<int>(clpkg::ElementType::MAX) ==
                  CarinaElementTypeFloat16,
              "element types are converted by their number");

// Errors

const char *carinaErrorGetMessage(const CarinaError *error) {
  return error ? error->message.c_str() : "success";
}

void carinaErrorDestroy(CarinaError *error) { delete error; }

// Devices

static CarinaDeviceInfo describe(const Device &device) {
  return {device.name.c_str(), device.driver.c_str(),
          device.deviceClass == clpkg::DeviceClass::Cpu ? CarinaDeviceClassCpu
                                                        : CarinaDeviceClassGpu};
}

CarinaError *carinaListDevices(CarinaDeviceCallback callback, void *userData) {
  auto devices = findDevices();
  if (!devices)
    return wrap(devices.getFailure());
  for (const Device &device : *devices) {
    CarinaDeviceInfo info = describe(device);
    callback(&info, userData);
  }
  return nullptr;
}

void carinaIsolateDrivers() { isolateDrivers(); }

// Packages

static MaybeFailure openPackage(ByteSpan bytes,
                                std::shared_ptr<const void> memory,
                                CarinaPackage **package) {
  auto file = clpkg::File::open(bytes);
  if (!file)
    return file.getFailure();
  *package = new CarinaPackage{
      std::make_shared<OpenPackage>(std::move(*file), std::move(memory))};
  return std::nullopt;
}

static MaybeFailure openPackage(MappedFile file, CarinaPackage **package) {
  auto owner = std::make_shared<MappedFile>(std::move(file));
  return openPackage(owner->getBytes(), owner, package);
}

CarinaError *carinaPackageOpen(const char *path, CarinaPackage **package) {
  *package = nullptr;
  auto mapping = MappedFile::open(path);
  if (!mapping)
    return wrap(Failure::because("cannot read '", path,
                                 "': ", mapping.getFailure().message));
  if (auto failure = openPackage(std::move(*mapping), package))
    return wrap(Failure::because(path, ": ", failure->message));
  return nullptr;
}

static bool isAligned(const void *data) {
  return reinterpret_cast<uintptr_t>(data) % sizeof(uint64_t) == 0;
}

CarinaError *carinaPackageOpenMemory(const void *data, size_t bytes,
                                     CarinaPackage **package) {
  *package = nullptr;
  if (!isAligned(data))
    return wrap(Failure::because("the package is not aligned to 8 bytes"));
  return wrap(openPackage({static_cast<const uint8_t *>(data), bytes}, nullptr,
                          package));
}

CarinaError *carinaPackageOpenDescriptor(int descriptor, uint64_t offset,
                                         uint64_t bytes,
                                         CarinaPackage **package) {
  *package = nullptr;
  auto mapping = MappedFile::open(descriptor, offset, bytes);
  if (!mapping)
    return wrap(Failure::because("cannot read the descriptor ", descriptor,
                                 ": ", mapping.getFailure().message));
  ByteSpan mapped = mapping->getBytes();
  if (isAligned(mapped.data()))
    return wrap(openPackage(std::move(*mapping), package));
  // An APK aligns its assets to 4 bytes.
  auto copy =
      std::make_shared<std::vector<uint8_t>>(mapped.begin(), mapped.end());
  return wrap(openPackage(*copy, copy, package));
}

void carinaPackageDestroy(CarinaPackage *package) { delete package; }

size_t carinaPackageGetNumEntries(const CarinaPackage *package) {
  return package->opened->file.numEntries;
}

/// Null if there is no such entry.
static const clpkg::FunctionView *getEntry(const CarinaPackage *package,
                                           size_t entry) {
  return entry < package->opened->file.numEntries
             ? &package->opened->file.functions[entry]
             : nullptr;
}

CarinaEntryInfo carinaPackageGetEntry(const CarinaPackage *package,
                                      size_t entry) {
  const clpkg::FunctionView *function = getEntry(package, entry);
  if (!function)
    return {};
  return {function->name, function->inputs->size(), function->outputs->size()};
}

CarinaError *carinaPackageFindEntry(const CarinaPackage *package,
                                    const char *name, size_t *entry) {
  std::string names;
  for (size_t i = 0; const clpkg::FunctionView *function = getEntry(package, i);
       ++i) {
    if (std::strcmp(function->name, name) == 0) {
      *entry = i;
      return nullptr;
    }
    names += concatenate(i ? ", '" : "'", function->name, "'");
  }
  return wrap(
      Failure::because("the model has no entry '", name, "'; it has ", names));
}

size_t carinaPackageGetNumInputs(const CarinaPackage *package) {
  return carinaPackageGetEntry(package, 0).numInputs;
}

size_t carinaPackageGetNumOutputs(const CarinaPackage *package) {
  return carinaPackageGetEntry(package, 0).numOutputs;
}

template <typename Tensors>
static CarinaTensorInfo describe(const Tensors &tensors, size_t index) {
  if (index >= tensors.size())
    return {};
  const clpkg::Tensor &tensor = *tensors[index];
  return {tensor.name()->c_str(),
          static_cast<CarinaElementType>(tensor.type()),
          tensor.shape()->data(),
          tensor.shape()->size(),
          static_cast<size_t>(clpkg::getByteSize(tensor)),
          tensor.scales()->data(),
          tensor.scales()->size(),
          tensor.zero_points()->data(),
          tensor.zero_points()->size(),
          tensor.quantized_dimension()};
}

CarinaTensorInfo carinaPackageGetEntryInput(const CarinaPackage *package,
                                            size_t entry, size_t index) {
  const clpkg::FunctionView *function = getEntry(package, entry);
  return function ? describe(*function->inputs, index) : CarinaTensorInfo();
}

CarinaTensorInfo carinaPackageGetEntryOutput(const CarinaPackage *package,
                                             size_t entry, size_t index) {
  const clpkg::FunctionView *function = getEntry(package, entry);
  return function ? describe(*function->outputs, index) : CarinaTensorInfo();
}

CarinaTensorInfo carinaPackageGetInput(const CarinaPackage *package,
                                       size_t index) {
  return carinaPackageGetEntryInput(package, 0, index);
}

CarinaTensorInfo carinaPackageGetOutput(const CarinaPackage *package,
                                        size_t index) {
  return carinaPackageGetEntryOutput(package, 0, index);
}

// Sessions

CarinaError *carinaSessionCreate(const CarinaPackage *package,
                                 const CarinaSessionOptions *options,
                                 CarinaSession **session) {
  return carinaSessionCreateForEntry(package, 0, options, session);
}

CarinaError *carinaSessionCreateForEntry(const CarinaPackage *package,
                                         size_t entry,
                                         const CarinaSessionOptions *options,
                                         CarinaSession **session) {
  return carinaSessionCreateOnQueue(package, entry, options, nullptr, session);
}

void carinaSessionStopBuilding(CarinaSession *session) {
  session->session->stopWork();
}

void carinaSessionDestroy(CarinaSession *session) {
  if (session)
    Session::close(std::move(session->session));
  delete session;
}

CarinaError *carinaSessionSelectEntry(CarinaSession *session, size_t entry) {
  return wrap(session->session->select(entry));
}

CarinaError *carinaSessionRun(CarinaSession *session, const CarinaInput *inputs,
                              size_t numInputs, const CarinaOutput *outputs,
                              size_t numOutputs) {
  return wrap(
      session->session->run({inputs, numInputs}, {outputs, numOutputs}));
}

void carinaSessionReset(CarinaSession *session) { session->session->reset(); }

CarinaError *carinaSessionPrepare(CarinaSession *session) {
  return wrap(session->session->prepare());
}

CarinaSessionStatus carinaSessionGetStatus(const CarinaSession *session) {
  const Session &self = *session->session;
  CarinaTier tier = CarinaTierSpecialised;
  uint64_t arenaBytes = 0, constantBytes = 0;
  for (const Executable *executable : self.getExecutables()) {
    if (executable->getPlan().tier() == clpkg::Tier::Generic)
      tier = CarinaTierGeneric;
    arenaBytes += executable->getPlan().arena_bytes();
    constantBytes = std::max(constantBytes, executable->getConstantBytes());
  }
  const Programs &programs = self.getPrograms();
  return {describe(self.getContext().device),
          tier,
          self.getPlanNumber(),
          arenaBytes,
          constantBytes,
          self.getNumKernelsBuiltAtStart(),
          programs.numKernelsBuilt - self.getNumKernelsBuiltAtStart(),
          programs.numFromCache,
          programs.numShipped};
}

CarinaError *carinaSessionProfile(CarinaSession *session,
                                  const CarinaInput *inputs, size_t numInputs,
                                  CarinaLaunchCallback callback,
                                  void *userData) {
  auto times = session->session->profile({inputs, numInputs});
  if (!times)
    return wrap(times.getFailure());
  for (auto [launch, count, nanoseconds] : *times)
    callback(launch->operator_name()->c_str(), launch->kernel()->c_str(),
             nanoseconds, count * launch->products(), userData);
  return nullptr;
}

CarinaError *carinaSessionExportBinaries(CarinaSession *session,
                                         CarinaBinaryCallback callback,
                                         void *userData) {
  return wrap(session->session->exportBinaries(
      [&](const ProgramIds &ids, std::string_view binary) {
        callback(ids.data(), ids.size(),
                 reinterpret_cast<const uint8_t *>(binary.data()),
                 binary.size(), userData);
      }));
}
