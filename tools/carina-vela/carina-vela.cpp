//===- carina-vela.cpp - Carina in place of Vela --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Program.h"
#include "carina/Driver/Vela.h"
#include "carina/Support/Error.h"

#include "llvm/Support/FileSystem.h"

using namespace carina;
using llvm::Error;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

/// Links an environment's `vela` to this program, or undoes that. Arm's waits
/// under another name.
static Error standIn(StringRef environment, StringRef program, bool installs) {
  std::string vela = (environment + "/bin/vela").str(), kept = vela + ".arm";
  if (!fs::exists(environment + "/pyvenv.cfg"))
    return makeError("'{0}' is no virtual environment: it has no pyvenv.cfg",
                     environment);
  llvm::SmallString<128> target;
  // A link whose target is gone is no program to keep.
  bool isOurs = fs::is_symlink_file(vela) && (fs::real_path(vela, target) ||
                                              target.ends_with("/carina-vela"));
  if (!installs && !isOurs)
    return makeError("'{0}' is not Carina's", vela);
  std::error_code code;
  if (isOurs)
    code = fs::remove(vela);
  else if (fs::exists(vela))
    code = fs::rename(vela, kept);
  if (!code && installs)
    code = fs::create_link(program, vela);
  else if (!code && fs::exists(kept))
    code = fs::rename(kept, vela);
  if (code)
    return makeError("cannot replace '{0}': {1}", vela, code.message());
  llvm::outs() << vela << (installs ? " is now Carina\n" : " is as it was\n");
  return Error::success();
}

int main(int argc, char **argv) {
  tool::InitProgram init(argc, argv);
  llvm::SmallVector<StringRef> arguments(argv + 1, argv + argc);
  auto [flag, value] = arguments.empty() ? std::pair<StringRef, StringRef>()
                                         : arguments.front().split('=');
  if (flag != "--install-in" && flag != "--uninstall-from")
    return runAsVela(arguments, llvm::outs(), printMessage);
  if (arguments.size() != (value.empty() ? 2 : 1)) {
    printMessage(Message::fromError(
        makeError("{0} takes one folder, and no other options", flag)));
    return 2;
  }
  std::string program =
      fs::getMainExecutable(argv[0], reinterpret_cast<void *>(&standIn));
  if (Error error = standIn(value.empty() ? arguments.back() : value, program,
                            flag == "--install-in")) {
    printMessage(Message::fromError(std::move(error)));
    return 1;
  }
  return 0;
}
