// Preloaded, it lets half of a write through to each file whose path has
// $FAILING_PATH in it. Then the disk is full or, if $FAILING_KILLS, the process
// is killed.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Keeps this library, and ASan before it, out of children such as PoCL's linker.
__attribute__((constructor)) static void spareChildren(void) {
  unsetenv("LD_PRELOAD");
}

ssize_t write(int descriptor, const void *data, size_t size) {
  char link[32], path[4096] = "";
  snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof(path) - 1) < 0 ||
      !strstr(path, getenv("FAILING_PATH")))
    return syscall(SYS_write, descriptor, data, size);
  syscall(SYS_write, descriptor, data, size / 2);
  if (getenv("FAILING_KILLS"))
    raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
