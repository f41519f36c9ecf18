//===- Model.h - The runtime's C API, for carina-run ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUN_MODEL_H
#define CARINA_TOOLS_CARINA_RUN_MODEL_H

#include "carina-c/Runtime.h"
#include "carina/Support/Tensor.h"

#include <memory>

namespace carina::tool {

/// Takes over an error of the C API, which may be null.
MaybeFailure take(CarinaError *error);

/// A package, and later a session with it.
class Model {
public:
  static Result<Model> open(const std::string &path,
                            const std::string &entry = "");

  /// `file` must outlive the result.
  static Result<Model> openMemory(std::span<const uint8_t> file);

  MaybeFailure start(const CarinaSessionOptions &options);

  /// The results are in `outputs`.
  MaybeFailure run(std::span<const Tensor> inputs);
  MaybeFailure prepare();
  /// Makes `prepare` and `ship` cover every entry.
  MaybeFailure startAllEntries();

  struct LaunchTime {
    std::string operatorName, kernel;
    double milliseconds;
    uint64_t products;
  };
  Result<std::vector<LaunchTime>> profile(std::span<const Tensor> inputs);

  /// A copy of the package with this device's binaries in it.
  Result<std::vector<uint8_t>> ship();

  CarinaSessionStatus getStatus() const {
    return carinaSessionGetStatus(session.get());
  }

  std::vector<TensorInfo> inputInfos, outputInfos;
  std::vector<Tensor> outputs;

private:
  Model(CarinaPackage *opened, std::string path, size_t entry = 0);

  struct Destroy {
    void operator()(CarinaPackage *p) const { carinaPackageDestroy(p); }
    /// Its step is what gets a short run nearer to the specialised kernels.
    void operator()(CarinaSession *s) const {
      carinaSessionStopBuilding(s);
      carinaSessionDestroy(s);
    }
  };

  std::string path;
  size_t entry;
  std::unique_ptr<CarinaPackage, Destroy> package;
  std::unique_ptr<CarinaSession, Destroy> session;
};

inline const char *getName(CarinaTier tier) {
  return tier == CarinaTierGeneric ? "generic" : "specialised";
}

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUN_MODEL_H
