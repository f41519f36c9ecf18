// Runs a package on frames that are never copied. Here the standard input is the
// camera, and fills one buffer while the device works on the other.

#include <carina-c/OpenCL.h>

#include <stdio.h>
#include <stdlib.h>

static void check(CarinaError *error) {
  if (!error)
    return;
  fprintf(stderr, "error: %s\n", carinaErrorGetMessage(error));
  _Exit(1);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s PACKAGE <FRAMES >RESULTS\n", argv[0]);
    return 2;
  }
  CarinaPackage *package = NULL;
  CarinaSession *session = NULL;
  check(carinaPackageOpen(argv[1], &package));
  check(carinaSessionCreate(package, NULL, &session));
  // Without this, frames are copied until the specialised kernels are ready.
  check(carinaSessionPrepare(session));

  size_t frameBytes = carinaPackageGetInput(package, 0).bytes;
  size_t resultBytes = carinaPackageGetOutput(package, 0).bytes;
  CarinaBuffer frames[2], result;
  check(carinaBufferCreate(session, frameBytes, &frames[0]));
  check(carinaBufferCreate(session, frameBytes, &frames[1]));
  check(carinaBufferCreate(session, resultBytes, &result));

  size_t count = 0, copies = 0;
  void *frame = NULL, *values = NULL;
  check(carinaBufferMap(session, frames[0], frameBytes, &frame));
  for (bool hasFrame = fread(frame, frameBytes, 1, stdin); hasFrame; ++count) {
    CarinaBuffer full = frames[count % 2], next = frames[(count + 1) % 2];
    check(carinaBufferUnmap(session, full, frame));
    check(carinaBufferMap(session, next, frameBytes, &frame));
    cl_event done = NULL;
    check(carinaSessionEnqueue(session, &full, 1, &result, 1, NULL, 0, &done));
    copies += carinaSessionCountCopies(session);
    hasFrame = fread(frame, frameBytes, 1, stdin);

    check(carinaSessionWait(session, done));
    check(carinaBufferMap(session, result, resultBytes, &values));
    fwrite(values, resultBytes, 1, stdout);
    check(carinaBufferUnmap(session, result, values));
  }
  fprintf(stderr, "%zu frames, %zu copies\n", count, copies);

  check(carinaBufferUnmap(session, frames[count % 2], frame));
  carinaBufferRelease(frames[0]);
  carinaBufferRelease(frames[1]);
  carinaBufferRelease(result);
  carinaSessionDestroy(session);
  carinaPackageDestroy(package);
  return 0;
}
