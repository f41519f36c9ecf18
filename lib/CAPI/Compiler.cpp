//===- Compiler.cpp - Compiling and simulating, from C --------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina-c/Compiler.h"
#include "carina/Support/EntryNames.h"

#include "carina/Driver/Compile.h"
#include "carina/Driver/Runnable.h"
#include "carina/Driver/Vela.h"
#include "carina/Support/Error.h"
#include "carina/Support/Locale.h"

using namespace carina;
using llvm::ArrayRef;
using llvm::Error;
using llvm::StringRef;

static_assert(CarinaSeverityRemark == int(mlir::DiagnosticSeverity::Remark) &&
              CarinaSeverityError == int(mlir::DiagnosticSeverity::Error));
static_assert(CarinaElementTypeFloat16 == int(ElementType::Float16));

struct CarinaResult {
  CarinaResult *fail(Error error, CarinaStatus kind) {
    messages.push_back(Message::fromError(std::move(error)));
    status = kind;
    return this;
  }

  CarinaStatus status = CarinaStatusSuccess;
  std::vector<Message> messages;
  Compilation compilation;
};

struct CarinaModel {
  /// Hands the messages so far to a new result.
  CarinaResult *finish(bool succeeded) {
    return new CarinaResult{succeeded ? CarinaStatusSuccess
                                      : CarinaStatusRefused,
                            std::exchange(messages, {})};
  }

  std::vector<Message> messages;
  /// The first entry and those that have been selected, and the current one.
  std::map<std::string, std::unique_ptr<Runnable>> opened;
  Runnable *runnable = nullptr;
  /// What it takes to open the others, if there are any.
  std::vector<std::string> entries;
  std::vector<uint8_t> file;
  std::string name;
  EntryChoice choice;
};

static MessageHandler collect(std::vector<Message> &messages) {
  return [&messages](const Message &message) { messages.push_back(message); };
}

/// A copy is aligned, as the readers of flatbuffers expect.
static std::vector<uint8_t> copyBytes(const void *data, size_t size) {
  return ArrayRef(static_cast<const uint8_t *>(data), size);
}

const char *carinaGetVersion() { return CARINA_VERSION; }

CarinaStatus carinaResultGetStatus(const CarinaResult *result) {
  return result->status;
}

size_t carinaResultGetNumDiagnostics(const CarinaResult *result) {
  return result->messages.size();
}

CarinaDiagnostic carinaResultGetDiagnostic(const CarinaResult *result,
                                           size_t index) {
  if (index >= result->messages.size())
    return {};
  const Message &message = result->messages[index];
  return {static_cast<CarinaSeverity>(message.severity), message.text.c_str()};
}

CarinaBytes carinaResultGetPart(const CarinaResult *result, CarinaPart part) {
  auto view = [](const auto &bytes) {
    return CarinaBytes{bytes.data(), bytes.size()};
  };
  const Compilation &compilation = result->compilation;
  switch (part) {
  case CarinaPartFile:
    return view(compilation.bytes);
  case CarinaPartHeader:
    return view(compilation.header);
  case CarinaPartSummary:
    return view(compilation.summary);
  case CarinaPartReport:
    return view(compilation.json);
  case CarinaPartPage:
    return view(compilation.page);
  }
  return {};
}

void carinaResultDestroy(CarinaResult *result) { delete result; }

CarinaResult *carinaCompile(CarinaBytes model, const char *name,
                            const char *const *options, size_t numOptions) {
  ScopedCLocale locale;
  auto *result = new CarinaResult;
  CompileOptions parsed;
  for (StringRef option : ArrayRef(options, numOptions))
    if (Error error =
            parsed.set(option.split('=').first, option.split('=').second))
      return result->fail(std::move(error), CarinaStatusWrongUsage);
  if (Error error = parsed.check())
    return result->fail(std::move(error), CarinaStatusWrongUsage);
  auto compilation =
      compile(copyBytes(model.data, model.size), name ? name : "model", parsed,
              collect(result->messages));
  if (failed(compilation)) {
    result->status = CarinaStatusRefused;
    return result;
  }
  result->compilation = std::move(*compilation);
  if (llvm::raw_string_ostream os(result->compilation.summary); parsed.explores)
    printTradeOffs(result->compilation.curve, os);
  return result;
}

CarinaResult *carinaRunAsVela(const char *const *arguments,
                              size_t numArguments) {
  auto *result = new CarinaResult;
  llvm::raw_string_ostream os(result->compilation.summary);
  llvm::SmallVector<StringRef> words(arguments, arguments + numArguments);
  result->status = static_cast<CarinaStatus>(
      runAsVela(words, os, collect(result->messages)));
  return result;
}

/// Makes `entry` the model's current one, unless it is null.
static CarinaResult *adopt(CarinaModel &model,
                           std::unique_ptr<Runnable> entry) {
  if (!entry)
    return model.finish(false);
  model.runnable = entry.get();
  model.opened[entry->entry] = std::move(entry);
  return model.finish(true);
}

static std::unique_ptr<Runnable> openEntry(CarinaModel &model, StringRef name) {
  return Runnable::create(model.file, model.name, collect(model.messages), {},
                          nullptr, {name.str(), model.choice.variables});
}

/// Opens `compiled` if it is given, and else `file`.
static CarinaResult *
open(CarinaModel **opened, std::vector<uint8_t> file, StringRef name,
     const std::optional<CompiledFile> &compiled = std::nullopt) {
  ScopedCLocale locale;
  auto model = std::make_unique<CarinaModel>();
  model->file = std::move(file);
  model->name = name;
  CarinaResult *result =
      adopt(*model, compiled ? Runnable::create(*compiled, name,
                                                collect(model->messages))
                             : openEntry(*model, ""));
  if (model->runnable)
    model->entries = model->runnable->entries;
  if (model->entries.size() == 1)
    model->file = std::vector<uint8_t>();
  *opened = model->runnable ? model.release() : nullptr;
  return result;
}

CarinaResult *carinaModelOpen(CarinaBytes file, const char *name,
                              CarinaModel **model) {
  return open(model, copyBytes(file.data, file.size), name ? name : "model");
}

CarinaResult *carinaModelOpenResult(const CarinaResult *compiled,
                                    CarinaModel **model) {
  const Compilation &compilation = compiled->compilation;
  if (!compilation.report) {
    *model = nullptr;
    return (new CarinaResult)
        ->fail(makeError("the result is not compiled for an Ethos-U"),
               CarinaStatusWrongUsage);
  }
  return open(model, compilation.bytes, "compiled model", compilation.file);
}

size_t carinaModelGetNumEntries(const CarinaModel *model) {
  return model->entries.size();
}

const char *carinaModelGetEntryName(const CarinaModel *model, size_t entry) {
  return entry < model->entries.size() ? model->entries[entry].c_str()
                                       : nullptr;
}

CarinaResult *carinaModelSelectEntry(CarinaModel *model, const char *name) {
  ScopedCLocale locale;
  llvm::Expected<size_t> number = findEntry(model->entries, name ? name : "");
  if (!number)
    return (new CarinaResult)->fail(number.takeError(), CarinaStatusWrongUsage);
  auto known = model->opened.find(model->entries[*number]);
  if (known == model->opened.end())
    return adopt(*model, openEntry(*model, model->entries[*number]));
  model->runnable = known->second.get();
  return model->finish(true);
}

void carinaModelDestroy(CarinaModel *model) { delete model; }

size_t carinaModelGetNumInputs(const CarinaModel *model) {
  return model->runnable->inputs.size();
}

size_t carinaModelGetNumOutputs(const CarinaModel *model) {
  return model->runnable->outputs.size();
}

static CarinaTensorInfo describe(ArrayRef<TensorInfo> infos, size_t index) {
  if (index >= infos.size())
    return {};
  const TensorInfo &info = infos[index];
  return {info.name.c_str(),         static_cast<CarinaElementType>(info.type),
          info.shape.data(),         info.shape.size(),
          size_t(getByteSize(info)), info.scales.data(),
          info.scales.size(),        info.zeroPoints.data(),
          info.zeroPoints.size(),    info.quantizedDimension};
}

CarinaTensorInfo carinaModelGetInput(const CarinaModel *model, size_t index) {
  return describe(model->runnable->inputs, index);
}

CarinaTensorInfo carinaModelGetOutput(const CarinaModel *model, size_t index) {
  return describe(model->runnable->outputs, index);
}

template <typename Buffer>
static Error checkSizes(StringRef kind, ArrayRef<TensorInfo> infos,
                        ArrayRef<Buffer> buffers) {
  if (infos.size() != buffers.size())
    return makeError("the model has {0} {1}s, but {2} are given", infos.size(),
                     kind, buffers.size());
  for (auto [info, buffer] : llvm::zip(infos, buffers))
    if (int64_t(buffer.bytes) != getByteSize(info))
      return makeError("{0} '{1}' has {2} bytes, but {3} are given", kind,
                       info.name, getByteSize(info), buffer.bytes);
  return Error::success();
}

CarinaResult *carinaModelRun(CarinaModel *model, const CarinaInput *inputs,
                             size_t numInputs, const CarinaOutput *outputs,
                             size_t numOutputs) {
  ScopedCLocale locale;
  Runnable &runnable = *model->runnable;
  if (Error error = joinErrors(
          checkSizes("input", runnable.inputs, ArrayRef(inputs, numInputs)),
          checkSizes("output", runnable.outputs,
                     ArrayRef(outputs, numOutputs))))
    return (new CarinaResult)->fail(std::move(error), CarinaStatusWrongUsage);
  std::vector<Tensor> values;
  for (auto [info, input] :
       llvm::zip(runnable.inputs, ArrayRef(inputs, numInputs)))
    values.push_back(
        {info.type, info.shape, copyBytes(input.data, input.bytes)});
  auto results = runnable.run(values);
  if (succeeded(results))
    for (auto [value, output] :
         llvm::zip(*results, ArrayRef(outputs, numOutputs)))
      llvm::copy(value.bytes, static_cast<uint8_t *>(output.data));
  return model->finish(succeeded(results));
}
