//===- Runtime.cpp - The runtime's C API ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina-c/Runtime.h"

#include "MappedFile.h"
#include "Session.h"

#include <algorithm>
#include <cstring>

using namespace carina;
using namespace carina::runtime;

static_assert(static_cast<int>(clpkg::ElementType::MAX) ==
                  CarinaElementTypeFloat16,
              "element types are converted by their number");

struct CarinaError {
  std::string message;
};

struct CarinaPackage {
  std::shared_ptr<const clpkg::File> file;
};

struct CarinaSession {
  std::unique_ptr<Session> session;
};

// Errors

static CarinaError *wrap(const MaybeFailure &failure) {
  return failure ? new CarinaError{failure->message} : nullptr;
}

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

// Packages

CarinaError *carinaPackageOpen(const char *path, CarinaPackage **package) {
  *package = nullptr;
  auto mapping = MappedFile::open(path);
  if (!mapping)
    return wrap(Failure::because("cannot read '", path,
                                 "': ", mapping.getFailure().message));
  auto file = clpkg::File::open(mapping->getBytes());
  if (!file)
    return wrap(Failure::because(path, ": ", file.getFailure().message));
  auto owner = std::make_shared<std::pair<MappedFile, clpkg::File>>(
      std::move(*mapping), *file);
  *package = new CarinaPackage{{owner, &owner->second}};
  return nullptr;
}

CarinaError *carinaPackageOpenMemory(const void *data, size_t bytes,
                                     CarinaPackage **package) {
  *package = nullptr;
  if (reinterpret_cast<uintptr_t>(data) % sizeof(uint64_t) != 0)
    return wrap(Failure::because("the package is not aligned to 8 bytes"));
  auto file = clpkg::File::open({static_cast<const uint8_t *>(data), bytes});
  if (!file)
    return wrap(file.getFailure());
  *package = new CarinaPackage{std::make_shared<clpkg::File>(*file)};
  return nullptr;
}

void carinaPackageDestroy(CarinaPackage *package) { delete package; }

size_t carinaPackageGetNumEntries(const CarinaPackage *package) {
  return package->file->numEntries;
}

/// Null if there is no such entry.
static const clpkg::FunctionView *getEntry(const CarinaPackage *package,
                                           size_t entry) {
  return entry < package->file->numEntries ? &package->file->functions[entry]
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
  *session = nullptr;
  auto created = Session::create(
      package->file, options ? *options : CarinaSessionOptions(), entry);
  if (!created)
    return wrap(created.getFailure());
  *session = new CarinaSession{std::move(*created)};
  return nullptr;
}

void carinaSessionDestroy(CarinaSession *session) { delete session; }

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
  return {describe(self.getDevice()),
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
