//===- Sessions.cpp - Runtime.h on many threads ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Threads.h"

using namespace carina::threads;

static void check(CarinaError *error) {
  require(!error, carinaErrorGetMessage(error));
}

static void useSession(const CarinaPackage *package, const Example &example,
                       bool prepares) {
  CarinaSessionOptions options = {.log = [](const char *, void *) {}};
  CarinaSession *session = nullptr;
  check(carinaSessionCreate(package, &options, &session));
  // From the second run on, the session's own thread is at work too.
  for (int run = 0; run < 4; ++run) {
    example.check([&](CarinaInput input, CarinaOutput output) {
      check(carinaSessionRun(session, &input, 1, &output, 1));
    });
    CarinaTier tier = carinaSessionGetStatus(session).tier;
    require(!prepares || run < 3 || tier == CarinaTierSpecialised,
            "the session is not prepared");
    carinaSessionReset(session);
    if (prepares && run == 2)
      check(carinaSessionPrepare(session));
  }
  carinaSessionDestroy(session);
}

int main(int argc, char **argv) {
  require(argc == 4, "usage: threads-sessions PACKAGE INPUT OUTPUT");
  Example example = {readBytes(argv[2]), readBytes(argv[3])};
  CarinaPackage *shared = nullptr;
  check(carinaPackageOpen(argv[1], &shared));
  runTogether([&](int number) {
    if (number == 0)
      check(
          carinaListDevices([](const CarinaDeviceInfo *, void *) {}, nullptr));
    useSession(shared, example, /*prepares=*/number % 2 == 0);
    CarinaPackage *own = nullptr;
    check(carinaPackageOpen(argv[1], &own));
    useSession(own, example, /*prepares=*/false);
    carinaPackageDestroy(own);
  });
  carinaPackageDestroy(shared);
}
