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
#include "carina/Dialect/Utils/Constants.h"
#include "carina/Dialect/Utils/Resources.h"
#include "carina/Support/Files.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <fstream>
#include <sys/resource.h>

using namespace carina;
using namespace mlir;
namespace fs = llvm::sys::fs;

// The reply is `kStarted`, then `kText` or `kRefused`, the text or the message,
// and `kEnd`. An exit status would be lost to a host that ignores SIGCHLD.
static constexpr llvm::StringLiteral kStarted = "started\n", kText = "text\n",
                                     kRefused = "refused\n", kEnd = "\nend\n";

// As text, weights would take twice the space, several times over. So their
// bytes follow the reply, and a zero. Each
// constant has zeros instead, and this name for the resource that it is to get.
// One that shares the bytes of an earlier one has their number.
static constexpr llvm::StringLiteral kWeightsAttrName = "carina.weights";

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

static SmallVector<StringRef> takeWeights(ModuleOp module) {
  SmallVector<StringRef> weights;
  DenseMap<std::pair<const void *, size_t>, int64_t> numbers;
  module.walk([&](Operation *op) {
    op->removeDiscardableAttr(kWeightsAttrName);
    auto constant = dyn_cast<tosa::ConstOp>(op);
    ElementsAttr values = constant ? constant.getValuesAttr() : nullptr;
    if (!values || !values.getShapedType().hasStaticShape() ||
        values.getNumElements() <= kMaxInlineElements ||
        isa<SplatElementsAttr>(values) || !hasData(values) ||
        values.getElementType().isInteger(48))
      return;
    std::vector<uint8_t> unused;
    StringRef bytes = llvm::toStringRef(getBytes(values, unused));
    auto [known, isNew] = numbers.try_emplace(
        std::pair(bytes.data(), bytes.size()), weights.size());
    Builder builder(op->getContext());
    auto resource = dyn_cast<DenseResourceElementsAttr>(values);
    Attribute mark = builder.getI64IntegerAttr(known->second);
    if (isNew) {
      weights.push_back(bytes);
      mark = builder.getStringAttr(resource ? resource.getRawHandle().getKey()
                                            : "constant");
    }
    op->setDiscardableAttr(kWeightsAttrName, mark);
    constant.setValuesAttr(
        cast<ElementsAttr>(builder.getZeroAttr(values.getType())));
  });
  return weights;
}

void carina::printBytecode(MLIRContext *context) {
  llvm::raw_fd_ostream &os = llvm::outs();
  // A private mapping, of which only the pages that change are copied.
  auto file = llvm::WritableMemoryBuffer::getFile("/dev/stdin");
  if (!file)
    return;
  limitResources((*file)->getBufferSize());
  (os << kStarted).flush();

  std::string reply;
  ScopedDiagnosticHandler keepFirst(context, [&](Diagnostic &found) {
    if (reply.empty() && found.getSeverity() == DiagnosticSeverity::Error)
      reply = found.str();
  });
  context->allowUnregisteredDialects();
  acceptLaterBytecode((*file)->getBuffer(), context);
  OwningOpRef<ModuleOp> module = parseUnverified(std::move(*file), context);
  if (!module || failed(checkConstants(*module))) {
    llvm::replace(reply, '\0', ' ');
    os << kRefused << (reply.empty() ? "it is damaged" : reply) << kEnd;
    return;
  }
  SmallVector<StringRef> weights = takeWeights(*module);
  reply.clear();
  llvm::raw_string_ostream stream(reply);
  module->print(stream,
                OpPrintingFlags().printGenericOpForm().enableDebugInfo());
  os << kText << reply << kEnd << '\0';
  for (StringRef bytes : weights)
    os << bytes;
  os.flush();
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

namespace {
struct TemporaryFile {
  explicit TemporaryFile(StringRef suffix) {
    if (fs::createTemporaryFile("carina", suffix, path))
      path.clear();
    else
      remover.setFile(path);
  }

  SmallString<128> path;
  llvm::FileRemover remover;
};
} // namespace

/// Empty or unreadable if the process could not be started.
static std::ifstream requestReply(StringRef bytecode) {
  std::string program = findProgram();
  TemporaryFile input("mlirbc"), output("mlir");
  if (program.empty() || input.path.empty() || output.path.empty() ||
      errorToBool(writeFile(input.path, llvm::arrayRefFromStringRef(bytecode))))
    return {};
  llvm::sys::ExecuteAndWait(
      program, {program, kPrintBytecodeFlag}, std::nullopt,
      /*Redirects=*/{input.path.str(), output.path.str(), StringRef()});
  return std::ifstream(output.path.c_str(), std::ios::binary);
}

static LogicalResult readWeights(ModuleOp module, std::istream &file) {
  SmallVector<DenseResourceElementsHandle> handles;
  WalkResult walk = module.walk([&](tosa::ConstOp op) -> WalkResult {
    Attribute mark = op->removeDiscardableAttr(kWeightsAttrName);
    if (!mark)
      return success();
    ShapedType type = op.getValues().getShapedType();
    if (auto earlier = dyn_cast<IntegerAttr>(mark)) {
      op.setValuesAttr(
          DenseResourceElementsAttr::get(type, handles[earlier.getInt()]));
      return success();
    }
    AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
        type.getNumElements() * (type.getElementTypeBitWidth() / 8),
        alignof(int64_t));
    MutableArrayRef<char> bytes = blob.getMutableData();
    if (!file.read(bytes.data(), std::ssize(bytes)))
      return emitError(op.getLoc()) << "its weights were not all stored";
    auto values = createResource(type, cast<StringAttr>(mark), std::move(blob));
    op.setValuesAttr(values);
    handles.push_back(values.getRawHandle());
    return success();
  });
  return failure(walk.wasInterrupted());
}

OwningOpRef<ModuleOp>
carina::readBytecode(StringRef bytecode, FileLineColLoc fileLoc,
                     function_ref<OwningOpRef<ModuleOp>(StringRef)> parse) {
  std::ifstream file = requestReply(bytecode);
  std::string reply;
  std::getline(file, reply, '\0');
  StringRef rest = reply;
  if (rest == kStarted) {
    emitError(fileLoc)
        << "it is damaged, so that MLIR's reader fails or never ends";
    return nullptr;
  }
  if (!rest.consume_front(kStarted) || !rest.consume_back(kEnd))
    return parseUnverified(llvm::MemoryBuffer::getMemBufferCopy(
                               bytecode, fileLoc.getFilename().strref()),
                           fileLoc.getContext());
  if (!rest.consume_front(kText)) {
    emitError(fileLoc) << rest.substr(kRefused.size());
    return nullptr;
  }
  OwningOpRef<ModuleOp> module = parse(rest);
  if (!module || failed(readWeights(*module, file)))
    return nullptr;
  return module;
}
