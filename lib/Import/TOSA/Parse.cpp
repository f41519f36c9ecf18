//===- Parse.cpp - TOSA as other versions of MLIR write it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "../Budget.h"
#include "Steps.h"
#include "carina/Dialect/Utils/Migration.h"
#include "carina/Support/InputLimits.h"
#include "carina/Support/Text.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace carina;
using namespace mlir;

/// Reads the enums that MLIR 21 wrote as strings. Leaving `attr` null declines.
static LogicalResult readQuotedEnum(DialectBytecodeReader &reader,
                                    StringRef dialect, Attribute &attr) {
  constexpr uint64_t stringAttrCode = 2;
  uint64_t code = 0;
  StringRef text;
  if (dialect == BuiltinDialect::getDialectNamespace() &&
      succeeded(reader.readVarInt(code)) && code == stringAttrCode &&
      succeeded(reader.readString(text)))
    attr = getEnumAttr(reader.getContext(), text);
  return success();
}

/// Whether the file shows that it is from MLIR 20 or before.
static bool isBeforeVersion1(StringRef file, bool isBinary) {
  if (isBinary) {
    // The magic number and the format's version precede "MLIR20.1.8".
    StringRef producer = file.substr(5);
    unsigned version = 0;
    return producer.consume_front("MLIR") &&
           !producer.consumeInteger(10, version) && version <= 20;
  }
  static constexpr StringLiteral marks[] = {"tosa.fully_connected",
                                            "tosa.int_div",
                                            "double_round = ",
                                            "min_int = ",
                                            "new_shape = ",
                                            "quantization_info = ",
                                            "\"tosa.const\"() {value ",
                                            "\"tosa.const\"() <{value "};
  return llvm::any_of(marks, [&](StringRef m) { return file.contains(m); });
}

/// Whether attributes stand outside braces, as they do after MLIR 22.
static bool hasLaterSyntax(StringRef text) {
  static constexpr StringLiteral marks[] = {" values(dense", " stride([",
                                            " scale32(", " axis(", " perms(["};
  return llvm::any_of(marks, [&](StringRef m) { return text.contains(m); });
}

/// What is quicker to refuse before parsing than after, or would not get there.
static llvm::Error checkText(StringRef text) {
  if (llvm::Error error = checkNesting(text))
    return error;
  return checkOperationCount(text.count("= tosa.") + text.count("= \"tosa."));
}

OwningOpRef<ModuleOp>
carina::parseUnverified(std::unique_ptr<llvm::MemoryBuffer> content,
                        MLIRContext *context) {
  // The resources of bytecode stay in the buffer, and keep it alive.
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(content), llvm::SMLoc());
  ParserConfig config(context, /*verifyAfterParse=*/false);
  config.getBytecodeReaderConfig().attachAttributeCallback(&readQuotedEnum);
  return parseSourceFile<ModuleOp>(sources, config);
}

static OwningOpRef<ModuleOp> parseText(StringRef text, FileLineColLoc fileLoc) {
  if (llvm::Error error = checkText(text)) {
    emitError(fileLoc) << toString(std::move(error));
    return nullptr;
  }
  MLIRContext *context = fileLoc.getContext();
  std::optional<std::string> changed = respell(context, text);
  if (StringRef current = changed ? StringRef(*changed) : text;
      current.contains("second_core"))
    changed = migrateGenericForm(current);
  // The parser needs a terminated text.
  return parseUnverified(changed ? llvm::MemoryBuffer::getMemBuffer(
                                       *changed, fileLoc.getFilename().strref())
                                 : llvm::MemoryBuffer::getMemBufferCopy(
                                       text, fileLoc.getFilename().strref()),
                         context);
}

static OwningOpRef<ModuleOp> parseBytecode(StringRef bytecode,
                                           FileLineColLoc fileLoc) {
  MLIRContext *context = fileLoc.getContext();
  std::string fault;
  OwningOpRef<ModuleOp> module;
  {
    // Positions in the text would mean nothing to the user.
    ScopedDiagnosticHandler keepFirst(context, [&](Diagnostic &found) {
      if (fault.empty() && found.getSeverity() == DiagnosticSeverity::Error)
        fault = found.str();
    });
    module = readBytecode(bytecode, fileLoc, [&](StringRef text) {
      return parseText(text, fileLoc);
    });
  }
  if (!module && !fault.empty())
    emitError(fileLoc) << "cannot read the bytecode: " << fault;
  return module;
}

OwningOpRef<ModuleOp> carina::parseMLIR(ArrayRef<uint8_t> file,
                                        FileLineColLoc fileLoc) {
  MLIRContext *context = fileLoc.getContext();
  StringRef content = llvm::toStringRef(file), name = fileLoc.getFilename();
  bool isBinary = isBytecode(llvm::MemoryBufferRef(content, name));
  // Only a byte-order mark calls for a copy, and a model's text can be large.
  std::string decoded;
  if (!isBinary && !llvm::isASCII(content.take_front(1)))
    content = decoded = decodeText(content);
  // The parser's complaint about other text would only puzzle.
  bool isText = !content.contains('\0') &&
                (content.contains("func.func") || content.contains("module") ||
                 content.contains("tosa."));
  if (!isBinary && !isText) {
    emitError(fileLoc) << (file.empty() ? "the file is empty"
                                        : "the file is neither a TFLite model, "
                                          "a TOSA flatbuffer nor MLIR");
    return nullptr;
  }

  // The handlers further out still get the diagnostic.
  bool hasError = false;
  ScopedDiagnosticHandler explain(context, [&](Diagnostic &found) {
    hasError |= found.getSeverity() == DiagnosticSeverity::Error;
    if (isBeforeVersion1(content, isBinary))
      found.attachNote(fileLoc)
          << "this is TOSA before version 1.0, as MLIR 20 and "
             "older write it; export the model with a newer tool";
    else if (!isBinary && hasLaterSyntax(content))
      found.attachNote(fileLoc)
          << "this is the text syntax of an MLIR after 22, of which only "
             "TOSA's "
             "operators up to 1.0 and those on shapes are read";
    return failure();
  });
  // Attributes of TensorFlow's and other dialects are read to be dropped.
  bool allowed = context->allowsUnregisteredDialects();
  context->allowUnregisteredDialects();
  OwningOpRef<ModuleOp> module =
      isBinary ? parseBytecode(content, fileLoc) : parseText(content, fileLoc);
  // TOSA's parser of attribute lists fails without a word.
  if (!module && !hasError)
    emitError(fileLoc) << "the attributes of a TOSA operation are malformed";
  bool isValid = module && succeeded(verifyForeign(*module));
  context->allowUnregisteredDialects(allowed);
  if (!isValid || failed(checkLimits(*module, file.size())))
    return nullptr;
  return module;
}
