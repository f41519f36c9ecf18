//===- Model.h - The runtime's C API, for carina-run ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_RUN_MODEL_H
#define CARINA_TOOLS_CARINA_RUN_MODEL_H

#include "carina-c/Runtime.h"
#include "carina/Support/TensorInfo.h"

#include <memory>

namespace carina::tool {

/// Takes over an error of the C API, which may be null.
llvm::Error take(CarinaError *error);

/// A package, and later a session with it.
class Model {
public:
  static llvm::Expected<Model> open(const std::string &path,
                                    const std::string &entry = "");

  /// `file` must outlive the result.
  static llvm::Expected<Model> openMemory(llvm::ArrayRef<uint8_t> file);

  llvm::Error start(const CarinaSessionOptions &options);

  /// The results are in `outputs`.
  llvm::Error run(llvm::ArrayRef<Tensor> inputs);
  llvm::Error prepare();
  /// Makes `prepare` and `ship` cover every entry.
  llvm::Error startAllEntries();

  struct LaunchTime {
    std::string operatorName, kernel;
    double milliseconds;
    uint64_t products;
  };
  llvm::Expected<std::vector<LaunchTime>>
  profile(llvm::ArrayRef<Tensor> inputs);

  /// A copy of the package with this device's binaries in it.
  llvm::Expected<std::vector<uint8_t>> ship();

  CarinaSessionStatus getStatus() const {
    return carinaSessionGetStatus(session.get());
  }

  std::vector<TensorInfo> inputInfos, outputInfos;
  std::vector<Tensor> outputs;

private:
  Model(CarinaPackage *opened, std::string path, size_t entry = 0);

  struct Destroy {
    void operator()(CarinaPackage *p) const { carinaPackageDestroy(p); }
    void operator()(CarinaSession *s) const { carinaSessionDestroy(s); }
  };

  std::string path;
  size_t entry;
  std::unique_ptr<CarinaPackage, Destroy> package;
  std::unique_ptr<CarinaSession, Destroy> session;
};

inline llvm::StringRef getName(CarinaTier tier) {
  return tier == CarinaTierGeneric ? "generic" : "specialised";
}

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_RUN_MODEL_H
