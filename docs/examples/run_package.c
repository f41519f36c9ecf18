// Runs a package with one input and one output, from the standard input to the
// standard output, for as long as there are inputs.

#include <carina-c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>

static CarinaError *serve(CarinaPackage *package, CarinaSession *session) {
  size_t inputBytes = carinaPackageGetInput(package, 0).bytes;
  size_t outputBytes = carinaPackageGetOutput(package, 0).bytes;
  char *memory = malloc(inputBytes + outputBytes);
  CarinaError *error = NULL;
  while (memory && !error && fread(memory, inputBytes, 1, stdin) == 1) {
    CarinaInput input = {memory, inputBytes};
    CarinaOutput output = {memory + inputBytes, outputBytes};
    error = carinaSessionRun(session, &input, 1, &output, 1);
    if (!error)
      fwrite(output.data, outputBytes, 1, stdout);
  }
  free(memory);
  return error;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s PACKAGE <INPUTS >OUTPUTS\n", argv[0]);
    return 2;
  }
  CarinaPackage *package = NULL;
  CarinaSession *session = NULL;
  CarinaError *error = carinaPackageOpen(argv[1], &package);
  if (!error)
    error = carinaSessionCreate(package, NULL, &session);
  if (!error)
    error = serve(package, session);
  carinaSessionDestroy(session);
  carinaPackageDestroy(package);
  if (!error)
    return 0;
  fprintf(stderr, "error: %s\n", carinaErrorGetMessage(error));
  carinaErrorDestroy(error);
  return 1;
}
