//===- Options.cpp - Options by name --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Driver/Compile.h"

#include "carina/EthosU/Boards.h"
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

/// Other options go before the board, whether they come earlier or later.
static Error setBoard(npu::SetTargetPassOptions &target, StringRef name) {
  llvm::ArrayRef<ethosu::Board> boards = ethosu::getBoards();
  const auto *board = llvm::find_if(boards, [&](const ethosu::Board &known) {
    return known.name.equals_insensitive(name);
  });
  if (board == boards.end())
    return makeError(
        "unknown board '{0}'; the boards are {1}", name,
        llvm::join(llvm::map_range(boards, std::mem_fn(&ethosu::Board::name)),
                   ", "));
  for (auto [field, value] :
       {std::pair(&target.accelerator, board->accelerator),
        {&target.systemConfig, board->systemConfig},
        {&target.memoryMode, board->memoryMode}})
    if (field->empty())
      *field = value;
  target.configs.insert(target.configs.begin(), ethosu::kBoardsConfig.str());
  return Error::success();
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
  list.addChoice("io-type",
                 "Whether float inputs and outputs stay (default: source)",
                 quantisesIo,
                 llvm::cl::values(clEnumValN(false, "source", ""),
                                  clEnumValN(true, "quantised", ""),
                                  clEnumValN(true, "quantized", "")));
  list.add("output-format", "tflite|raw|c|tflm|clpkg",
           "Default: clpkg for OpenCL, and otherwise tflite",
           [this](StringRef name) -> Error {
             format = llvm::StringSwitch<std::optional<OutputFormat>>(name)
                          .CaseLower("tflite", OutputFormat::TFLite)
                          .CaseLower("raw", OutputFormat::Raw)
                          .CaseLower("c", OutputFormat::C)
                          .CaseLower("tflm", OutputFormat::Micro)
                          .CaseLower("clpkg", OutputFormat::Package)
                          .Default(std::nullopt);
             return format ? Error::success()
                           : OptionList::refuse("output-format",
                                                "tflite, raw, c, tflm or clpkg",
                                                name);
           });
  list.addSwitch("verify-passes", "Compare results before and after each pass",
                 verifiesPasses);
}

void CompileOptions::declareForEthosU(OptionList &list) {
  using llvm::cl::values;
  ethosU.declare(list);
  list.add("board", "NAME",
           "A board's target, system and memory mode, such as corstone-300",
           [this](StringRef name) { return setBoard(ethosU.target, name); });
  list.add("flash-limit", "BYTES", "Fail rather than use more flash than this",
           [this](StringRef text) -> Error {
             flashLimit =
                 int64_t(std::min(parseBytes(text).value_or(0), 0x1p60));
             return flashLimit > 0
                        ? Error::success()
                        : OptionList::refuse("flash-limit",
                                             "a size such as 512KiB", text);
           });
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
    return makeError("no target is given; name one with --target or --board");
  if (StringRef foreign = isOpenCL ? ethosUOption : openCLOption;
      !foreign.empty())
    return makeError("--{0} does not apply to the target {1}", foreign, target);
  OutputFormat kind = getFormat();
  if (kind != OutputFormat::TFLite &&
      isOpenCL != (kind == OutputFormat::Package))
    return makeError("the output formats for {0} are {1}", target,
                     isOpenCL ? "clpkg and tflite" : "tflite, raw, c and tflm");
  if (kind == OutputFormat::Package &&
      (!import.ignored.empty() || given.contains("min-part-work")))
    return makeError("--{0} does not apply to the target opencl without "
                     "--output-format tflite",
                     import.ignored.empty() ? "min-part-work" : "ignore-ops");
  if (isOpenCL && kind == OutputFormat::TFLite &&
      (writesPage || !openCL.state.empty()))
    return makeError("--{0} is for a package, not for the delegate's .tflite",
                     writesPage ? "html" : "state");
  if ((ethosU.stream.input || ethosU.stream.output) && kind != OutputFormat::C)
    return makeError("--stream-{0} needs --output-format c, since no "
                     "interpreter passes bands",
                     ethosU.stream.input ? "input" : "output");
  bool holdsTFLite =
      kind == OutputFormat::TFLite || kind == OutputFormat::Micro;
  if (hasDebugInfo && !holdsTFLite)
    return makeError("only a .tflite can hold --debug-info");
  if (ethosU.target.resourceVariables && !holdsTFLite)
    return makeError("only a .tflite can have --resource-variables");
  if (ethosU.target.separateIo && payloadVersion != 2)
    return makeError("--separate-io-regions needs --cop-format COP2");
  return Error::success();
}
