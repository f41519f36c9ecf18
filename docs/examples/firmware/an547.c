/* What QEMU's mps3-an547 needs to start newlib, and to run a host's command. */

#include <stdint.h>
#include <string.h>

void _start(void);

/* The top of the data TCM, and where to begin. */
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t stack;
  void (*reset)(void);
} vectors = {0x20080000, _start};

/* newlib's own wants the heap below the stack. */
void *_sbrk(int bytes) {
  static char heap[1 << 16] __attribute__((aligned(8)));
  static int used;
  if (bytes > (int)sizeof heap - used)
    return (void *)-1;
  used += bytes;
  return heap + used - bytes;
}

int system(const char *command) {
  const uint32_t arguments[] = {(uint32_t)command, strlen(command)};
  register int result __asm__("r0") = 0x12; /* SYS_SYSTEM */
  register const uint32_t *block __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
  return result;
}
