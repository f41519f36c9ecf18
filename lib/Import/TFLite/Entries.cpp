//===- Entries.cpp - A function for each signature ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/Entries.h"

#include "Graph.h"
#include "Subgraphs.h"
#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Formats/TFLiteSubgraphs.h"
#include "carina/Support/EntryNames.h"

using namespace carina;
using namespace carina::tflite;
using namespace mlir;
using llvm::Expected;

namespace {
class EntryImporter {
public:
  EntryImporter(ArrayRef<uint8_t> file, const Model &model,
                FileLineColLoc fileLoc, const ImportOptions &options)
      : file(file), model(model), fileLoc(fileLoc), options(options),
        entries(getEntries(model)) {}

  OwningOpRef<ModuleOp> import(size_t picked);

private:
  std::set<std::string> findVariables(int32_t subgraph) const;

  LogicalResult importEntry(size_t index, ModuleOp module);
  OwningOpRef<ModuleOp> importEach(size_t picked);
  llvm::Error checkSharing(ModuleOp module) const;

  ArrayRef<uint8_t> file;
  const Model &model;
  FileLineColLoc fileLoc;
  const ImportOptions &options;
  std::vector<Entry> entries;
  /// By entry.
  std::vector<std::vector<InputShape>> shapes;
  std::vector<std::set<std::string>> variables;
  Sharing sharing;
};
} // namespace

/// In the subgraph and those that it runs, except for initial values.
std::set<std::string> EntryImporter::findVariables(int32_t subgraph) const {
  std::set<std::string> names;
  llvm::SetVector<int32_t> reached;
  reached.insert(subgraph);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Operator *op :
         getOperators(*model.subgraphs()->Get(reached[next]))) {
      if (const auto *handle = op->builtin_options_as_VarHandleOptions())
        names.insert(getVariableName(toStringRef(handle->container()),
                                     toStringRef(handle->shared_name())));
      if (auto callees = expectedToOptional(getCallees(file, model, *op));
          callees &&
          findBuiltinOperator(model, *op) != BuiltinOperator::CALL_ONCE)
        reached.insert_range(*callees);
    }
  }
  return names;
}

LogicalResult EntryImporter::importEntry(size_t index, ModuleOp module) {
  const Entry &entry = entries[index];
  MLIRContext *context = module.getContext();
  ScopedDiagnosticHandler nameEntry(context, [&](Diagnostic &diagnostic) {
    diagnostic << " (in entry '" << makePrintable(entry.name) << "')";
    return failure();
  });
  Expected<std::vector<uint8_t>> alone =
      extractSubgraph(file, entry.subgraph, entry.signature);
  if (!alone)
    return emitError(fileLoc) << toString(alone.takeError());
  ImportOptions own = options;
  own.inputShapes = shapes[index];
  sharing.name = entry.name;
  OwningOpRef<ModuleOp> part =
      importFirstSubgraph(*alone, fileLoc.getFilename(), context, own, sharing);
  if (!part)
    return failure();

  // Another entry than the first must not be called @main.
  auto name = StringAttr::get(context, entry.name);
  func::FuncOp function = getEntries(*part).front();
  function.setName(index && name == kDefaultEntryName ? "main_" : entry.name);
  function->setAttr(kSignatureAttrName, name);
  if (options.entry.empty())
    function->setLoc(NameLoc::get(name, fileLoc));
  module.getBody()->getOperations().splice(module.getBody()->end(),
                                           part->getBody()->getOperations());
  return success();
}

OwningOpRef<ModuleOp> EntryImporter::importEach(size_t picked) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(fileLoc);
  for (size_t index : llvm::seq(entries.size()))
    if ((options.entry.empty() || index == picked) &&
        failed(importEntry(index, *module)))
      return nullptr;
  return module;
}

/// A variable must be state in all the entries that use it, or in none.
llvm::Error EntryImporter::checkSharing(ModuleOp module) const {
  for (auto [function, used] : llvm::zip_equal(getEntries(module), variables))
    for (const std::string &name : used)
      if (sharing.variables.contains(name) &&
          !llvm::is_contained(getVariableNames(function), name))
        return makeError("variable '{0}' is shared, but entry '{1}' cannot "
                         "keep it as state",
                         name, getEntryName(function));
  return checkEntries(module);
}

OwningOpRef<ModuleOp> EntryImporter::import(size_t picked) {
  std::set<std::string> seen;
  for (const Entry &entry : entries)
    for (const std::string &name :
         variables.emplace_back(findVariables(entry.subgraph)))
      if (!seen.insert(name).second)
        sharing.variables.insert(name);
  shapes = distributeShapes(options.inputShapes, getEntryNames(model), picked,
                            [&](size_t index, StringRef name) {
                              return hasInput(model, entries[index], name);
                            });

  OwningOpRef<ModuleOp> module = importEach(picked);
  if (!module || !options.entry.empty() || sharing.variables.empty())
    return module;
  llvm::Error error = checkSharing(*module);
  if (!error)
    return module;
  if (!options.keepsUnsupported) {
    emitError(fileLoc) << toString(std::move(error));
    return nullptr;
  }
  emitWarning(fileLoc) << toString(std::move(error))
                       << "; all variables are left to the CPU";
  ScopedDiagnosticHandler dropRepeats(
      fileLoc.getContext(), [](Diagnostic &again) {
        return success(again.getSeverity() != DiagnosticSeverity::Error);
      });
  sharing.isOnCpu = true;
  return importEach(picked);
}

static Expected<size_t> pickEntry(ArrayRef<uint8_t> file, const Model &model,
                                  StringRef wanted) {
  std::vector<std::string> names = getEntryNames(model);
  if (names.size() > kMaxEntries)
    return makeError(
        "the model has {0} signatures, but at most {1} are allowed",
        names.size(), kMaxEntries);
  if (llvm::Error error = checkSurroundings(file, model))
    return error;
  for (const std::string &name : names)
    if (llvm::count(names, name) > 1)
      return makeError("two entries are named '{0}'", name);
  return findEntry(names, wanted);
}

OwningOpRef<ModuleOp> carina::importTFLite(ArrayRef<uint8_t> file,
                                           StringRef fileName,
                                           MLIRContext *context,
                                           const ImportOptions &options) {
  auto fileLoc = FileLineColLoc::get(context, fileName, 0, 0);
  Expected<const Model *> model = readModel(file);
  Expected<size_t> picked =
      model ? pickEntry(file, **model, options.entry) : model.takeError();
  if (!picked) {
    emitError(fileLoc) << toString(picked.takeError());
    return nullptr;
  }
  if (getEntries(**model).size() == 1 || !options.cut.empty())
    return importFirstSubgraph(file, fileName, context, options);
  return EntryImporter(file, **model, fileLoc, options).import(*picked);
}
