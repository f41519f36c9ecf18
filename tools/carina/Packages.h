//===- Packages.h - Handing OpenCL packages to carina-run -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// An OpenCL driver may hold an LLVM of its own, which must not meet ours. So
// whatever needs a device happens in another program.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_TOOLS_CARINA_PACKAGES_H
#define CARINA_TOOLS_CARINA_PACKAGES_H

#include "Command.h"
#include "carina/Driver/Runnable.h"

namespace carina::tool {

/// carina-run, which is installed beside this program.
std::string getRunnerPath();

/// If the arguments are `run` or `bench` with a package, carina-run replaces
/// this process. Otherwise nothing is returned.
std::optional<ExitStatus> handOver(llvm::ArrayRef<char *> arguments);

/// A package with each tier of its kernels, to be run by carina-run with these
/// further options. Empty on failure, which has been printed.
std::vector<std::unique_ptr<Runnable>>
loadPackage(llvm::StringRef path, llvm::StringRef entry,
            llvm::ArrayRef<std::string> options);

/// Goes by the file's first bytes, or else by its name.
bool isPackageFile(llvm::StringRef path);

} // namespace carina::tool

#endif // CARINA_TOOLS_CARINA_PACKAGES_H
