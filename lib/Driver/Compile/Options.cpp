//===- Options.cpp - Options by name --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/Import/TFLite.h"
#include "carina/Support/Error.h"
#include "carina/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace carina;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

Expected<InputShape> carina::parseInputShape(StringRef text) {
  InputShape result;
  StringRef sizes = text;
  if (text.contains('=')) {
    result.name = text.rsplit('=').first;
    sizes = text.rsplit('=').second;
  }
  do {
    int32_t size = 0;
    if (sizes.consumeInteger(10, size) || size < 1)
      break;
    result.shape.push_back(size);
    if (sizes.empty())
      return result;
  } while (sizes.consume_front("x") || sizes.consume_front(","));
  return makeError("'{0}' is no shape such as image=1x96x96x3", text);
}

static Error setTarget(CompileOptions &options, StringRef name) {
  options.isOpenCL = name.equals_insensitive(CompileOptions::kOpenCL);
  bool isEthosU = ethosu::Accelerator::fromName(name);
  options.ethosU.target.accelerator = isEthosU ? name : "";
  if (options.isOpenCL || isEthosU)
    return Error::success();
  auto names = llvm::map_range(ethosu::Accelerator::all(),
                               [](auto *known) { return known->name; });
  return makeError("unknown target '{0}'; the targets are {1}, {2}", name,
                   llvm::join(names, ", "), CompileOptions::kOpenCL);
}

void CompileOptions::declareCommon(OptionList &list) {
  list.add("target", "NAME", "opencl, or an accelerator such as ethos-u55-128",
           [this](StringRef name) { return setTarget(*this, name); });
  list.add(
      "input-shape", "[NAME=]1x8x8x3",
      "The shape of a source model's input, by name or in order",
      [this](StringRef text) {
        return parseInputShape(text).moveInto(
            import.inputShapes.emplace_back());
      },
      Option::Kind::List);
  list.addText("entry", "NAME", "The only signature or public function to take",
               import.entry);
  auto appendTo = [](std::vector<std::string> &names) {
    return [&names](StringRef text) {
      for (StringRef name : llvm::split(text, ','))
        names.push_back(name.str());
      return Error::success();
    };
  };
  list.add("inputs", "NAME,...", "Take the model only from these tensors on",
           appendTo(import.cut.inputs), Option::Kind::List);
  list.add("outputs", "NAME,...", "Take the model only up to these tensors",
           appendTo(import.cut.outputs), Option::Kind::List);
  list.add(
      "ignore-ops", "OP,...", "TFLite operators to leave to the CPU",
      [this](StringRef names) {
        return parseOperatorNames(names, import.ignored);
      },
      Option::Kind::List);
  list.add("output-format", "tflite|raw|c|clpkg",
           "Default: clpkg for OpenCL, and otherwise tflite",
           [this](StringRef name) -> Error {
             format = llvm::StringSwitch<std::optional<OutputFormat>>(name)
                          .CaseLower("tflite", OutputFormat::TFLite)
                          .CaseLower("raw", OutputFormat::Raw)
                          .CaseLower("c", OutputFormat::C)
                          .CaseLower("clpkg", OutputFormat::Package)
                          .Default(std::nullopt);
             return format
                        ? Error::success()
                        : OptionList::refuse("output-format",
                                             "tflite, raw, c or clpkg", name);
           });
  list.addSwitch("verify-passes", "Compare results before and after each pass",
                 verifiesPasses);
}

void CompileOptions::declareForEthosU(OptionList &list) {
  using llvm::cl::values;
  ethosU.declare(list);
  list.addSwitch(
      "explore",
      "List the trade-off between SRAM and cycles; -o is then optional",
      explores);
  list.addChoice("cop-format", "The driver payload's format (default: COP1)",
                 payloadVersion,
                 values(clEnumValN(1, "COP1", ""), clEnumValN(2, "COP2", "")));
  list.addSwitch("debug-info",
                 "Keep the operators' names in the file, for reports",
                 hasDebugInfo);
}

void CompileOptions::declareForPackage(OptionList &list) {
  openCL.declare(list);
}

void CompileOptions::declareForOpenCL(OptionList &list) {
  declareForPackage(list);
  list.add(
      "min-part-work", "N",
      "For the delegate: the operations that a part needs beyond its transfers",
      [this](StringRef text) -> Error {
        if (StringRef(dropDigitSeparators(text))
                .getAsInteger(10, minPartWork) ||
            !llvm::isUInt<48>(minPartWork))
          return OptionList::refuse("min-part-work", "a number of operations",
                                    text);
        return Error::success();
      });
}

OptionList CompileOptions::declareAll() {
  OptionList list;
  declareCommon(list);
  declareForEthosU(list);
  declareForOpenCL(list);
  return list;
}

Error CompileOptions::set(StringRef name, StringRef value) {
  OptionList common, forEthosU, forOpenCL;
  declareCommon(common);
  declareForEthosU(forEthosU);
  declareForOpenCL(forOpenCL);
  // A command line says these by the names of its outputs.
  common.addSwitch("html", "", writesPage);
  common.addText("stem", "", "", stem);

  if (const Option *option = common.findFlag(name))
    return option->setFlag(value);
  for (auto [list, last] :
       {std::pair(&forEthosU, &ethosUOption), {&forOpenCL, &openCLOption}}) {
    if (const Option *option = list->findFlag(name)) {
      *last = name;
      given[name.str()] = option->lastStage;
      return option->setFlag(value);
    }
  }
  return makeError("unknown option '{0}'", name);
}

Error CompileOptions::check() const {
  StringRef target = isOpenCL ? StringRef(kOpenCL) : ethosU.target.accelerator;
  if (target.empty())
    return makeError("no target is given; name one with --target");
  if (StringRef foreign = isOpenCL ? ethosUOption : openCLOption;
      !foreign.empty())
    return makeError("--{0} does not apply to the target {1}", foreign, target);
  OutputFormat kind = getFormat();
  if (kind != OutputFormat::TFLite &&
      isOpenCL != (kind == OutputFormat::Package))
    return makeError("the output formats for {0} are {1}", target,
                     isOpenCL ? "clpkg and tflite" : "tflite, raw and c");
  if (kind == OutputFormat::Package &&
      (!import.ignored.empty() || given.contains("min-part-work")))
    return makeError("--{0} does not apply to the target opencl without "
                     "--output-format tflite",
                     import.ignored.empty() ? "min-part-work" : "ignore-ops");
  if (isOpenCL && kind == OutputFormat::TFLite &&
      (writesPage || !openCL.state.empty()))
    return makeError("--{0} is for a package, not for the delegate's .tflite",
                     writesPage ? "html" : "state");
  if (hasDebugInfo && kind != OutputFormat::TFLite)
    return makeError("only a .tflite can hold --debug-info");
  if (ethosU.target.resourceVariables && kind != OutputFormat::TFLite)
    return makeError("only a .tflite can have --resource-variables");
  if (ethosU.target.separateIo && payloadVersion != 2)
    return makeError("--separate-io-regions needs --cop-format COP2");
  return Error::success();
}
