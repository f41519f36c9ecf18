//===- Runtime.h - Runs .clpkg packages on OpenCL ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A function that can fail returns null on success, and otherwise an error that
// the caller destroys. A package may be shared by threads and sessions. A
// session is for one thread at a time.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_C_RUNTIME_H
#define CARINA_C_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Errors

typedef struct CarinaError CarinaError;

const char *carinaErrorGetMessage(const CarinaError *error);
void carinaErrorDestroy(CarinaError *error);

// Devices

typedef enum CarinaDeviceClass {
  CarinaDeviceClassAuto,
  CarinaDeviceClassCpu,
  CarinaDeviceClassGpu,
} CarinaDeviceClass;

typedef struct CarinaDeviceInfo {
  const char *name;
  /// The platform and every version that binaries depend on.
  const char *driver;
  CarinaDeviceClass deviceClass;
} CarinaDeviceInfo;

typedef void (*CarinaDeviceCallback)(const CarinaDeviceInfo *device,
                                     void *userData);

/// Calls back for each device, in the order of their numbers. Fails if there is
/// none.
CarinaError *carinaListDevices(CarinaDeviceCallback callback, void *userData);

/// Call this before the first session if the process holds another LLVM, as
/// TensorFlow does. It opens the drivers so that each prefers its own.
void carinaIsolateDrivers(void);

// Packages

typedef struct CarinaPackage CarinaPackage;

typedef enum CarinaElementType {
  CarinaElementTypeBool,
  CarinaElementTypeInt8,
  CarinaElementTypeUInt8,
  CarinaElementTypeInt16,
  CarinaElementTypeInt32,
  CarinaElementTypeInt64,
  CarinaElementTypeFloat32,
  CarinaElementTypeFloat16,
} CarinaElementType;

/// A dense row-major tensor. The pointers live as long as the package.
typedef struct CarinaTensorInfo {
  const char *name;
  CarinaElementType type;
  const int64_t *shape;
  size_t rank;
  size_t bytes;
  /// None if not quantised; else one, or one per index of `quantizedDimension`.
  const float *scales;
  size_t numScales;
  const int64_t *zeroPoints;
  size_t numZeroPoints;
  int64_t quantizedDimension;
} CarinaTensorInfo;

/// Maps and checks a file. It needs no device.
CarinaError *carinaPackageOpen(const char *path, CarinaPackage **package);

/// Uses `data` in place, so it must outlive the package and its sessions. It
/// must be aligned to 8 bytes; at 128, a CPU device does not copy the weights.
CarinaError *carinaPackageOpenMemory(const void *data, size_t bytes,
                                     CarinaPackage **package);

/// Maps a part of a file, such as an asset in an APK. The descriptor may be
/// closed afterwards. The package is copied unless `offset` is a multiple of 8.
CarinaError *carinaPackageOpenDescriptor(int descriptor, uint64_t offset,
                                         uint64_t bytes,
                                         CarinaPackage **package);

/// Sessions that were made from the package stay valid.
void carinaPackageDestroy(CarinaPackage *package);

/// These four are about the first entry.
size_t carinaPackageGetNumInputs(const CarinaPackage *package);
size_t carinaPackageGetNumOutputs(const CarinaPackage *package);

/// The result is all zeros if there is no such tensor.
CarinaTensorInfo carinaPackageGetInput(const CarinaPackage *package,
                                       size_t index);
CarinaTensorInfo carinaPackageGetOutput(const CarinaPackage *package,
                                        size_t index);

/// A signature or public function of the model.
typedef struct CarinaEntryInfo {
  const char *name;
  size_t numInputs, numOutputs;
} CarinaEntryInfo;

/// There is at least one.
size_t carinaPackageGetNumEntries(const CarinaPackage *package);
/// Sets `*entry` to the number of the entry of that name.
CarinaError *carinaPackageFindEntry(const CarinaPackage *package,
                                    const char *name, size_t *entry);

/// The result is all zeros if there is no such entry or tensor.
CarinaEntryInfo carinaPackageGetEntry(const CarinaPackage *package,
                                      size_t entry);
CarinaTensorInfo carinaPackageGetEntryInput(const CarinaPackage *package,
                                            size_t entry, size_t index);
CarinaTensorInfo carinaPackageGetEntryOutput(const CarinaPackage *package,
                                             size_t entry, size_t index);

// Sessions

typedef struct CarinaSession CarinaSession;

typedef enum CarinaTier {
  /// Generic kernels until the specialised ones are built.
  CarinaTierAuto,
  CarinaTierGeneric,
  CarinaTierSpecialised,
} CarinaTier;

/// What the arena holds when a run starts, to expose reads of unwritten memory.
typedef enum CarinaFill {
  CarinaFillNone,
  CarinaFillNan,
  CarinaFillNoise,
} CarinaFill;

typedef void (*CarinaLogCallback)(const char *message, void *userData);

/// Zero is the default of every field.
typedef struct CarinaSessionOptions {
  /// A device's number, "cpu", "gpu" or a part of its name. By default
  /// $CARINA_DEVICE, else the first GPU, else the first device.
  const char *device;
  /// Takes the plans for this class, whatever the device is.
  CarinaDeviceClass deviceClass;
  CarinaTier tier;
  CarinaFill fill;
  /// By default $CARINA_CACHE_DIR, else $XDG_CACHE_HOME/carina/kernels.
  const char *cacheDirectory;
  /// By default $CARINA_CACHE_BYTES, else 256 MiB.
  uint64_t cacheBytes;
  bool disableCache;
  /// Hears where kernels come from and why the cache missed. The session's own
  /// thread calls it too, but never two threads at once.
  CarinaLogCallback log;
  void *logUserData;
} CarinaSessionOptions;

/// Loads or builds the kernels for a first result. `options` may be null. The
/// sessions of a package on one device share the weights.
CarinaError *carinaSessionCreate(const CarinaPackage *package,
                                 const CarinaSessionOptions *options,
                                 CarinaSession **session);

/// The same with this entry selected, instead of the first.
CarinaError *carinaSessionCreateForEntry(const CarinaPackage *package,
                                         size_t entry,
                                         const CarinaSessionOptions *options,
                                         CarinaSession **session);

/// Makes later runs those of this entry. The first time, it loads or builds the
/// entry's kernels. The entries of a session share their weights and state.
CarinaError *carinaSessionSelectEntry(CarinaSession *session, size_t entry);

/// Waits until the session's thread has finished its step, which is a few
/// kernels at most. The work goes on after the next run.
void carinaSessionStopBuilding(CarinaSession *session);

/// Call it before the process exits. A step that is under way finishes in the
/// background, without logging. The calling thread waits for that when it ends,
/// and so does `exit`, since a driver cannot shut down while it builds. With a
/// package in the caller's memory, this function itself waits.
void carinaSessionDestroy(CarinaSession *session);

typedef struct CarinaInput {
  const void *data;
  size_t bytes;
} CarinaInput;

typedef struct CarinaOutput {
  void *data;
  size_t bytes;
} CarinaOutput;

/// Uploads, computes and reads back. After the first run, a thread caches what
/// was built and builds the specialised kernels, which later runs then use.
/// A model's state, such as an LSTM's, carries over to the session's next run.
CarinaError *carinaSessionRun(CarinaSession *session, const CarinaInput *inputs,
                              size_t numInputs, const CarinaOutput *outputs,
                              size_t numOutputs);

/// Puts the model's state back to what it was before the first run.
void carinaSessionReset(CarinaSession *session);

/// Returns when the session has its final kernels and has cached them, for each
/// entry that it has had selected.
CarinaError *carinaSessionPrepare(CarinaSession *session);

typedef struct CarinaSessionStatus {
  /// The strings live as long as the session.
  CarinaDeviceInfo device;
  /// Of the plan that the last run used, or that was made ready since.
  CarinaTier tier;
  /// The plan's position in the package, and the size of its two buffers.
  size_t plan;
  uint64_t arenaBytes, constantBytes;
  /// Built from source: before the first result, and off that path.
  size_t kernelsCompiled, kernelsCompiledLater;
  /// Programs that needed no compiler.
  size_t programsFromCache, programsFromPackage;
} CarinaSessionStatus;

CarinaSessionStatus carinaSessionGetStatus(const CarinaSession *session);

/// `products` counts a convolution's multiplications, and is otherwise zero.
typedef void (*CarinaLaunchCallback)(const char *operatorName,
                                     const char *kernel, uint64_t nanoseconds,
                                     uint64_t products, void *userData);

/// Runs once on these inputs, and calls back with the time of each launch.
/// The state does not move on.
CarinaError *carinaSessionProfile(CarinaSession *session,
                                  const CarinaInput *inputs, size_t numInputs,
                                  CarinaLaunchCallback callback,
                                  void *userData);

typedef void (*CarinaBinaryCallback)(const uint32_t *programs,
                                     size_t numPrograms, const uint8_t *data,
                                     size_t bytes, void *userData);

/// Prepares, and calls back with each binary of the final kernels and the
/// numbers of the package's programs that it holds.
CarinaError *carinaSessionExportBinaries(CarinaSession *session,
                                         CarinaBinaryCallback callback,
                                         void *userData);

#ifdef __cplusplus
}
#endif

#endif // CARINA_C_RUNTIME_H
