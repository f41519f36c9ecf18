/* Firmware that checks the NPU, and then classifies an image row by row. */

#include "net.h"

#include <stdio.h>

int carina_selftest(struct ethosu_driver *driver);

static CARINA_BUFFER(scratch, NET_SCRATCH_BYTES);

static void read_camera(int8_t *row, int y) {
  for (int x = 0; x < NET_INPUT_0_ROW_BYTES; ++x)
    row[x] = (int8_t)((x + y) % 256 - 128);
}

int main(void) {
  static int8_t row[NET_INPUT_0_ROW_BYTES];
  struct ethosu_driver *driver = ethosu_reserve_driver();
  net_instance net;
  if (carina_selftest(driver) || net_init(&net, driver, scratch, NULL, NULL))
    return 1;

  for (int y = 0; y < NET_INPUT_0_ROWS; ++y) {
    read_camera(row, y);
    if (net_feed(&net, row, 1) < 0)
      return 1;
  }
  printf("scores:");
  for (int index = 0; index < NET_OUTPUT_0_BYTES; ++index)
    printf(" %d", net_output_0(&net)[index]);
  printf("\n");
  return 0;
}
