//===- Runtime.cpp - The runtime's C API ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina-c/Runtime.h"

#include "MappedFile.h"
#include "Session.h"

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

size_t carinaPackageGetNumInputs(const CarinaPackage *package) {
  return package->file->index->inputs()->size();
}

size_t carinaPackageGetNumOutputs(const CarinaPackage *package) {
  return package->file->index->outputs()->size();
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

CarinaTensorInfo carinaPackageGetInput(const CarinaPackage *package,
                                       size_t index) {
  return describe(*package->file->index->inputs(), index);
}

CarinaTensorInfo carinaPackageGetOutput(const CarinaPackage *package,
                                        size_t index) {
  return describe(*package->file->index->outputs(), index);
}

// Sessions

CarinaError *carinaSessionCreate(const CarinaPackage *package,
                                 const CarinaSessionOptions *options,
                                 CarinaSession **session) {
  *session = nullptr;
  auto created = Session::create(package->file,
                                 options ? *options : CarinaSessionOptions());
  if (!created)
    return wrap(created.getFailure());
  *session = new CarinaSession{std::move(*created)};
  return nullptr;
}

void carinaSessionDestroy(CarinaSession *session) { delete session; }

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
  const clpkg::Plan &plan = self.getPlan();
  const Programs &programs = self.getPrograms();
  return {describe(self.getDevice()),
          plan.tier() == clpkg::Tier::Generic ? CarinaTierGeneric
                                              : CarinaTierSpecialised,
          self.getPlanNumber(),
          plan.arena_bytes(),
          self.getConstantBytes(),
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
  auto time = times->begin();
  for (const clpkg::Launch *launch : *session->session->getPlan().launches())
    callback(launch->operator_name()->c_str(), launch->kernel()->c_str(),
             *time++, launch->products(), userData);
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
