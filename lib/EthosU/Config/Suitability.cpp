//===- Suitability.cpp - Whether a system is for an NPU -------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Suitability.h"

#include "StandardSystems.h"
#include "carina/EthosU/Accelerator.h"
#include "carina/Support/Error.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace carina;
using namespace carina::ethosu;
using llvm::Error;
using llvm::formatv;
using llvm::StringRef;

static constexpr llvm::StringLiteral kPortsSuffix = "_ports_used";

/// "U55", of "Ethos_U55".
static StringRef getShortName(const Description &npu) {
  return npu.product.rsplit('_').second;
}

/// Whether a word of `section` is the product's name.
static bool isNamedFor(StringRef section, const Description &npu) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(section, words, "._- ");
  return llvm::any_of(words, [&](StringRef word) {
    return word.equals_insensitive(getShortName(npu));
  });
}

/// The NPU that `section` is named for, if `npu` cannot share its systems.
static const Description *findStranger(StringRef section,
                                       const Description &npu) {
  const Description *stranger = nullptr;
  for (const Accelerator *other : Accelerator::all()) {
    if (!isNamedFor(section, *other))
      continue;
    if (countPorts(*other).has_value() == countPorts(npu).has_value())
      return nullptr;
    stranger = other;
  }
  return stranger;
}

Error Suitability::checkFiles() const {
  auto names =
      llvm::filter_to_vector(llvm::make_first_range(files), [](StringRef name) {
        return name.starts_with(kSystemPrefix);
      });
  if (!countPorts(npu) || names.empty() ||
      !llvm::all_of(names,
                    [&](StringRef name) { return findStranger(name, npu); }))
    return Error::success();
  return makeError("{0}: [{1}] is a system for an Ethos-{2}, and none of those "
                   "given is for {3}",
                   files.at(names.front()).location, names.front(),
                   getShortName(*findStranger(names.front(), npu)), npu.name);
}

Error Suitability::checkProduct(StringRef name) const {
  std::string own = (kSystemPrefix + name).str(), header = own;
  const Description *stranger = findStranger(header, npu);
  // A descendant is for the same NPU, until it is renamed or counts its ports.
  while (!stranger && countPorts(npu) && !isNamedFor(header, npu)) {
    const ini::Section &section = all.at(header);
    const ini::Entry *parent = section.find("inherit");
    if (!parent || llvm::any_of(section.entries, [](const ini::Entry &entry) {
          return StringRef(entry.key).ends_with_insensitive(kPortsSuffix);
        }))
      break;
    header = parent->value;
    stranger = findStranger(header, npu);
  }
  if (!stranger)
    return Error::success();

  std::string message =
      (files.contains(own) ? files.at(own).location + ": " : "") + name.str();
  if (header != own)
    message += formatv(" inherits from [{0}], and so", header);
  message += formatv(" is a system for an Ethos-{0}, not for {1}",
                     getShortName(*stranger), npu.name);
  // Released versions let such NPUs have any system of a file.
  if (!countPorts(npu) && files.contains(own)) {
    warn(std::move(message));
    return Error::success();
  }
  return makeError("{0}, whose default is {1}", message,
                   npu.defaultSystemConfig);
}

Error Suitability::checkPorts(System &system,
                              const ini::Settings &settings) const {
  std::optional<std::array<int64_t, 2>> counts = countPorts(npu);
  if (!counts)
    return Error::success();
  // One key serves both sides if they have the same kind of memory.
  bool isOneKind = system.ports[0].kind == system.ports[1].kind;
  for (auto [index, memory] : llvm::enumerate(system.ports)) {
    if (!llvm::is_contained(system.regionPorts, int64_t(index)))
      continue;
    int64_t most = isOneKind ? *llvm::max_element(*counts) : (*counts)[index];
    std::string key = (getName(memory.kind) + kPortsSuffix).str();
    StringRef location = settings.locate(key);
    if (!settings.lookup(key)) {
      warn(formatv("{0}: '{1}' is not set, as in a system for another NPU; "
                   "assuming {2}",
                   location, key, most));
      continue;
    }
    int64_t used = memory.portsUsed;
    if (llvm::isPowerOf2_64(used) && used <= most)
      continue;
    std::string fault =
        formatv("'{0}' of {1} is {2}, but {3} has {4} port(s) for axi{5}_port",
                key, system.name, used, npu.name, most, index);
    // Vela offers Arm's systems for every size.
    auto arms = standard.find((kSystemPrefix + system.name).str());
    const ini::Entry *entry =
        arms == standard.end() ? nullptr : arms->second.find(key);
    if (!location.starts_with(getStandardConfig().name) &&
        !(entry && entry->value == llvm::itostr(used)))
      return makeError("{0}: {1}; it must be {2}", location, fault,
                       most == 1   ? "1"
                       : most == 2 ? "1 or 2"
                                   : "a power of two up to that");
    warn(fault + "; using those");
    for (Memory &alike : system.ports)
      if (alike.kind == memory.kind)
        alike.portsUsed = most;
  }
  return Error::success();
}
