// Compiles a model for an Ethos-U, and simulates it on inputs of zeros.
//
//   compile-model MODEL [OPTION=VALUE...]

#include "carina-c/Compiler.h"

#include <stdio.h>
#include <stdlib.h>

// Prints the diagnostics, and exits if they are those of a failure.
static CarinaResult *check(CarinaResult *result) {
  for (size_t i = 0; i < carinaResultGetNumDiagnostics(result); ++i)
    fprintf(stderr, "%s\n", carinaResultGetDiagnostic(result, i).text);
  if (carinaResultGetStatus(result) != CarinaStatusSuccess)
    exit((int)carinaResultGetStatus(result));
  return result;
}

int main(int argc, const char **argv) {
  enum { kMaxBytes = 64 << 20, kMaxTensors = 16 };
  static char file[kMaxBytes];
  FILE *stream = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!stream) {
    fprintf(stderr, "usage: compile-model MODEL [OPTION=VALUE...]\n");
    return 2;
  }
  CarinaBytes source = {file, fread(file, 1, sizeof file, stream)};
  fclose(stream);

  CarinaResult *compiled = check(carinaCompile(source, argv[1], argv + 2, argc - 2));
  CarinaBytes summary = carinaResultGetPart(compiled, CarinaPartSummary);
  fwrite(summary.data, 1, summary.size, stdout);

  CarinaModel *model = NULL;
  carinaResultDestroy(check(carinaModelOpenResult(compiled, &model)));
  carinaResultDestroy(compiled);
  CarinaInput inputs[kMaxTensors];
  CarinaOutput outputs[kMaxTensors];
  size_t numInputs = 0, numOutputs = 0;
  for (; numInputs < kMaxTensors && numInputs < carinaModelGetNumInputs(model); ++numInputs) {
    size_t bytes = carinaModelGetInput(model, numInputs).bytes;
    inputs[numInputs] = (CarinaInput){calloc(bytes, 1), bytes};
  }
  for (; numOutputs < kMaxTensors && numOutputs < carinaModelGetNumOutputs(model); ++numOutputs) {
    size_t bytes = carinaModelGetOutput(model, numOutputs).bytes;
    outputs[numOutputs] = (CarinaOutput){malloc(bytes), bytes};
  }
  carinaResultDestroy(check(carinaModelRun(model, inputs, numInputs, outputs, numOutputs)));
  for (size_t i = 0; i < outputs[0].bytes; ++i)
    printf("%02x", ((const unsigned char *)outputs[0].data)[i]);
  printf("\n");
  while (numInputs)
    free((void *)inputs[--numInputs].data);
  while (numOutputs)
    free(outputs[--numOutputs].data);
  carinaModelDestroy(model);
  return 0;
}
