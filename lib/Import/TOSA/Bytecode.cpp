//===- Bytecode.cpp - Reads bytecode in another process -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// MLIR's reader trusts the counts, indices and sizes in bytecode, whereas its
// parser checks text. A fork would need no second program, but is not safe in a
// library whose host has threads.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "carina/Support/Error.h"
#include "carina/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <sys/resource.h>

using namespace carina;
using namespace mlir;
namespace fs = llvm::sys::fs;

// The reply is `kStarted`, then `kText` or `kRefused`, the text or the message,
// and `kEnd`. An exit status would be lost to a host that ignores SIGCHLD.
static constexpr llvm::StringLiteral kStarted = "started\n", kText = "text\n",
                                     kRefused = "refused\n", kEnd = "\nend\n";

//===----------------------------------------------------------------------===//
// The other process
//===----------------------------------------------------------------------===//

static void limitResources(size_t fileBytes) {
  auto limit = [](auto resource, rlim_t value) {
    rlimit both = {value, value};
    setrlimit(resource, &both);
  };
  limit(RLIMIT_CORE, 0);
  // Seconds of work, so that a busy machine refuses no good file.
  limit(RLIMIT_CPU, 3 + (fileBytes >> 20));
  // A sanitizer reserves terabytes.
  if (!LLVM_ADDRESS_SANITIZER_BUILD && !LLVM_THREAD_SANITIZER_BUILD)
    limit(RLIMIT_AS, (1 << 30) + 64 * fileBytes);
}

/// The printer would make up what is missing from whatever follows in memory.
static LogicalResult checkConstants(ModuleOp module) {
  auto check = [](DenseIntOrFPElementsAttr values) -> WalkResult {
    bool isSplat = false;
    return success(DenseElementsAttr::isValidRawBuffer(
        values.getType(), values.getRawData(), isSplat));
  };
  auto visit = [&](Operation *op) {
    return op->getAttrDictionary().walk(check);
  };
  if (module.walk(visit).wasInterrupted())
    return module.emitError("the size of a constant does not match its type");
  return success();
}

void carina::printBytecode(MLIRContext *context) {
  llvm::raw_fd_ostream &os = llvm::outs();
  auto file = llvm::expectedToOptional(readFile("-"));
  if (!file)
    return;
  limitResources(file->size());
  (os << kStarted).flush();

  std::string reply;
  ScopedDiagnosticHandler keepFirst(context, [&](Diagnostic &found) {
    if (reply.empty() && found.getSeverity() == DiagnosticSeverity::Error)
      reply = found.str();
  });
  context->allowUnregisteredDialects();
  OwningOpRef<ModuleOp> module =
      parseUnverified(llvm::toStringRef(*file), "bytecode", context);
  if (!module || failed(checkConstants(*module))) {
    os << kRefused << (reply.empty() ? "it is damaged" : reply) << kEnd;
    return;
  }
  reply.clear();
  llvm::raw_string_ostream stream(reply);
  module->print(stream,
                OpPrintingFlags().printGenericOpForm().enableDebugInfo());
  (os << kText << reply << kEnd).flush();
  // Taking damaged IR apart could crash too.
  module.release();
}

//===----------------------------------------------------------------------===//
// This process
//===----------------------------------------------------------------------===//

/// `carina`, as it is installed with this program or library.
static std::string findProgram() {
  static char anchor;
  Dl_info own;
  SmallString<128> home;
  if (!dladdr(&anchor, &own) ||
      !llvm::sys::path::filename(own.dli_fname).contains(".so") ||
      fs::real_path(own.dli_fname, home))
    home = fs::getMainExecutable("carina", &anchor);
  for (StringRef name : {"/carina", "/../bin/carina", "/../../bin/carina"})
    if (std::string path = (llvm::sys::path::parent_path(home) + name).str();
        fs::can_execute(path))
      return path;
  return {};
}

/// Empty if the process could not be started.
static std::string requestText(StringRef bytecode) {
  std::string program = findProgram();
  SmallString<128> input, output;
  if (program.empty() || fs::createTemporaryFile("carina", "mlirbc", input))
    return {};
  llvm::FileRemover removeInput(input);
  if (fs::createTemporaryFile("carina", "mlir", output))
    return {};
  llvm::FileRemover removeOutput(output);
  if (errorToBool(writeFile(input, llvm::arrayRefFromStringRef(bytecode))))
    return {};
  llvm::sys::ExecuteAndWait(
      program, {program, kPrintBytecodeFlag}, std::nullopt,
      /*Redirects=*/{input.str(), output.str(), StringRef()});
  auto reply = llvm::MemoryBuffer::getFile(output);
  return reply ? (*reply)->getBuffer().str() : "";
}

llvm::Expected<std::optional<std::string>>
carina::convertBytecode(StringRef bytecode) {
  std::string reply = requestText(bytecode);
  StringRef rest = reply;
  if (rest == kStarted)
    return makeError(
        "it is damaged, so that MLIR's reader fails or never ends");
  if (!rest.consume_front(kStarted) || !rest.consume_back(kEnd))
    return std::nullopt;
  if (!rest.consume_front(kText))
    return makeError("{0}", rest.substr(kRefused.size()));
  return rest.str();
}
