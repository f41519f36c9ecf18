// Prints what it would give Arm's driver, for the test to run on the simulator.

#include "net.h"

#include <stdio.h>

static int dump(const char *name, const uint8_t *bytes, int count) {
  printf("%s ", name);
  for (int index = 0; index < count; ++index)
    printf("%02x", bytes[index]);
  printf("\n");
  return (uintptr_t)bytes % 16 != 0;
}

int main(void) {
  static const int shape[] = NET_INPUT_0_SHAPE;
  printf("name %s\n", NET_INPUT_0_NAME);
  printf("scratch %d\n", NET_SCRATCH_BYTES);
  printf("input %d %d %d\n", NET_INPUT_0_OFFSET, NET_INPUT_0_BYTES, shape[1]);
  printf("output %d %d\n", NET_OUTPUT_0_OFFSET, NET_OUTPUT_0_BYTES);
  printf("quantisation %.9g %d %d\n", NET_INPUT_0_SCALE, NET_INPUT_0_ZERO_POINT,
         (int)sizeof(NET_INPUT_0_TYPE));
  return dump("payload", net_payload, NET_PAYLOAD_BYTES) |
         dump("constants", net_constants, NET_CONSTANTS_BYTES);
}
