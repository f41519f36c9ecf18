//===- Entries.cpp - The ways to run a model ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/Model/Entries.h"

#include "carina/Dialect/Model/ModelDialect.h"
#include "carina/Dialect/Utils/ErrorCatcher.h"
#include "carina/Support/EntryNames.h"

#include "llvm/ADT/StringSet.h"

using namespace carina;
using namespace mlir;

SmallVector<func::FuncOp> carina::getEntries(ModuleOp module) {
  SmallVector<func::FuncOp> entries;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal())
      entries.insert(function.getName() == kDefaultEntryName ? entries.begin()
                                                             : entries.end(),
                     function);
  return entries;
}

std::string carina::getEntryName(func::FuncOp function) {
  auto key = function->getAttrOfType<StringAttr>(kSignatureAttrName);
  return key && !key.empty() ? key.str() : function.getName().str();
}

std::vector<std::string> carina::getEntryNames(ModuleOp module) {
  std::vector<std::string> names;
  for (func::FuncOp entry : getEntries(module))
    names.push_back(getEntryName(entry));
  return names;
}

SmallVector<StringRef> carina::getVariableNames(func::FuncOp function) {
  SmallVector<StringRef> names;
  for (unsigned index : llvm::seq(function.getNumArguments())) {
    auto name = function.getArgAttrOfType<StringAttr>(index, kVariableAttrName);
    if (function.getArgAttr(index, kStateAttrName))
      names.push_back(name ? name.strref() : "");
  }
  return names;
}

bool carina::sharesState(func::FuncOp function) {
  llvm::StringSet<> own;
  own.insert_range(getVariableNames(function));
  own.erase("");
  auto isOwn = [&](StringRef name) { return own.contains(name); };
  return !own.empty() &&
         llvm::any_of(getEntries(function->getParentOfType<ModuleOp>()),
                      [&](func::FuncOp other) {
                        return other != function &&
                               llvm::any_of(getVariableNames(other), isOwn);
                      });
}

llvm::Error carina::checkEntries(ModuleOp module) {
  llvm::StringSet<> names;
  llvm::StringMap<std::pair<TensorInfo, func::FuncOp>> variables;
  auto getKey = [](const TensorInfo &info) {
    return std::tuple(info.type, info.shape,
                      info.zeroPoints.empty() ? 0 : info.zeroPoints.front());
  };
  for (func::FuncOp entry : getEntries(module)) {
    if (!names.insert(getEntryName(entry)).second)
      return makeError("two entries are named '{0}'", getEntryName(entry));
    SmallVector<StringRef> own = getVariableNames(entry);
    if (own.empty())
      continue;
    ErrorCatcher catcher(module.getContext());
    FailureOr<ModelInterface> interface = getModelInterface(entry);
    if (failed(interface))
      return llvm::createStringError(catcher.getMessage());
    for (auto [name, info] : llvm::zip_equal(own, interface->state)) {
      if (name.empty())
        continue;
      auto [known, isNew] = variables.try_emplace(name, info, entry);
      auto [first, owner] = known->second;
      if (!isNew && owner == entry)
        return makeError("entry '{0}' has variable '{1}' twice",
                         getEntryName(entry), name);
      if (getKey(first) != getKey(info))
        return makeError("variable '{0}' has another type, shape or zero point "
                         "in entry '{1}' than in '{2}'",
                         name, getEntryName(entry), getEntryName(owner));
    }
  }
  return llvm::Error::success();
}

std::vector<std::vector<InputShape>>
carina::distributeShapes(ArrayRef<InputShape> shapes,
                         ArrayRef<std::string> entries, size_t picked,
                         function_ref<bool(size_t, StringRef)> hasInput) {
  std::vector<std::vector<InputShape>> sorted(entries.size());
  for (const InputShape &given : shapes) {
    bool isTaken = false;
    for (auto [index, entry] : llvm::enumerate(entries)) {
      StringRef name = given.name;
      if (name.empty() ||
          (!hasInput(index, name) && !name.consume_front(entry + "/")))
        continue;
      sorted[index].push_back({name.str(), given.shape});
      isTaken = true;
    }
    if (!isTaken)
      sorted[picked].push_back(given);
  }
  return sorted;
}

std::vector<std::vector<InputShape>>
carina::distributeShapes(ArrayRef<InputShape> shapes, ModuleOp module,
                         size_t picked) {
  SmallVector<func::FuncOp> entries = getEntries(module);
  auto hasInput = [&](size_t entry, StringRef wanted) {
    func::FuncOp function = entries[entry];
    return llvm::any_of(
        llvm::seq(function.getNumArguments()), [&](unsigned index) {
          auto name =
              function.getArgAttrOfType<StringAttr>(index, kNameAttrName);
          return name && name == wanted;
        });
  };
  return distributeShapes(shapes, getEntryNames(module), picked, hasInput);
}
