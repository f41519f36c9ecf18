//===- Compilations.cpp - Compiler.h on many threads ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Threads.h"
#include "carina-c/Compiler.h"

#include <array>
#include <memory>

using namespace carina::threads;
using Result = std::unique_ptr<CarinaResult, void (*)(CarinaResult *)>;

static Result check(CarinaResult *result) {
  require(carinaResultGetStatus(result) == CarinaStatusSuccess,
          carinaResultGetDiagnostic(result, 0).text);
  return {result, carinaResultDestroy};
}

static Result compile(CarinaBytes model, const char *target) {
  std::array options = {target, "html"};
  return check(carinaCompile(model, "model", options.data(), options.size()));
}

static std::string getFile(const Result &result) {
  CarinaBytes file = carinaResultGetPart(result.get(), CarinaPartFile);
  return {static_cast<const char *>(file.data), file.size};
}

static void runAndClose(CarinaModel *model, const Example &example) {
  example.check([&](CarinaInput input, CarinaOutput output) {
    check(carinaModelRun(model, &input, 1, &output, 1));
  });
  carinaModelDestroy(model);
}

/// Returns the compiled files.
static std::string useCompiler(const char *path, const Example &example) {
  std::string source = readBytes(path);
  CarinaBytes bytes = {source.data(), source.size()};
  Result forNpu = compile(bytes, "target=ethos-u55-128");
  CarinaModel *model = nullptr;
  check(carinaModelOpenResult(forNpu.get(), &model));
  runAndClose(model, example);
  check(carinaModelOpen(bytes, path, &model));
  runAndClose(model, example);

  CarinaResult *refused =
      carinaModelOpen({bytes.data, bytes.size / 2}, path, &model);
  require(!model, "half of a model was opened");
  carinaResultDestroy(refused);
  check(carinaRunAsVela(&path, 1));
  return getFile(forNpu) + getFile(compile(bytes, "target=opencl"));
}

int main(int argc, char **argv) {
  require(argc > 3, "usage: threads-compilations INPUT OUTPUT MODEL...");
  Example example = {readBytes(argv[1]), readBytes(argv[2])};
  int models = argc - 3;
  std::array<std::string, kThreads> files;
  runTogether([&](int number) {
    files[number] = useCompiler(argv[3 + number % models], example);
  });
  for (int number = models; number < kThreads; ++number)
    require(files[number] == files[number - models],
            "two threads made different files");
}
