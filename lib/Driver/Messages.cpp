//===- Messages.cpp - What a user is told ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Messages.h"

#include "carina/Pipelines/Registration.h"
#include "carina/Support/Names.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace carina;
using llvm::WithColor;
using mlir::DiagnosticSeverity;

Message Message::fromError(llvm::Error error, llvm::StringRef file) {
  return {
      DiagnosticSeverity::Error,
      (file + (file.empty() ? "" : ": ") + toString(std::move(error))).str()};
}

static llvm::raw_ostream &startMessage(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return WithColor::error();
  case DiagnosticSeverity::Warning:
    return WithColor::warning();
  case DiagnosticSeverity::Remark:
    return WithColor::remark();
  case DiagnosticSeverity::Note:
    return WithColor::note();
  }
  llvm_unreachable("unknown severity");
}

void carina::printMessage(const Message &message) {
  llvm::raw_ostream &os = startMessage(message.severity);
  for (llvm::StringRef line : llvm::split(message.text, '\n'))
    os << makePrintable(line) << "\n";
}

/// The first name or position in `location`, followed by a colon.
static std::string describe(mlir::Location location, const std::string &file) {
  if (auto named = location->findInstanceOf<mlir::NameLoc>())
    return file + shortenName(named.getName()) + ": ";
  auto position = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!position)
    return "";
  if (position.getLine() == 0)
    return position.getFilename().str() + ": ";
  return llvm::formatv("{0}:{1}:{2}: ", position.getFilename().getValue(),
                       position.getLine(), position.getColumn());
}

std::unique_ptr<mlir::MLIRContext>
carina::createContext(MessageHandler handler, llvm::StringRef fileName) {
  mlir::DialectRegistry registry;
  registerAllDialects(registry);
  auto context = std::make_unique<mlir::MLIRContext>(
      registry, mlir::MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  std::string file = fileName.empty() ? "" : fileName.str() + ": ";
  context->getDiagEngine().registerHandler([handler = std::move(handler), file](
                                               mlir::Diagnostic &diagnostic) {
    auto pass = [&](mlir::Diagnostic &part) {
      bool isError = part.getSeverity() == DiagnosticSeverity::Error;
      handler({part.getSeverity(),
               describe(part.getLocation(), isError ? file : "") + part.str()});
    };
    pass(diagnostic);
    llvm::for_each(diagnostic.getNotes(), pass);
  });
  return context;
}
