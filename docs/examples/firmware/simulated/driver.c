/* Hands each call to "carina invoke" through two files in the current folder. */

#include "pmu_ethosu.h"

#include <stdio.h>
#include <stdlib.h>

/* Add the options of a system, to count as that would. */
#ifndef CARINA_INVOKE
#define CARINA_INVOKE "carina invoke"
#endif
/* For a model with a dedicated SRAM. */
#ifndef CARINA_FAST_MEMORY_BYTES
#define CARINA_FAST_MEMORY_BYTES 0
#endif

enum { COUNTERS = 4, ALIGNMENT = 16 };

static uint8_t fast_memory[CARINA_FAST_MEMORY_BYTES + 1]
    __attribute__((aligned(64)));
static struct ethosu_driver only_driver;
static enum ethosu_pmu_event_type events[COUNTERS];
static uint32_t counts[COUNTERS], counting;
static int is_pmu_on;

struct ethosu_driver *ethosu_reserve_driver(void) {
  only_driver.fast_memory = CARINA_FAST_MEMORY_BYTES ? (uintptr_t)fast_memory : 0;
  only_driver.fast_memory_size = CARINA_FAST_MEMORY_BYTES;
  return &only_driver;
}

static int put(FILE *file, uint64_t address, uint32_t bytes) {
  return address % ALIGNMENT == 0 && fwrite(&bytes, sizeof bytes, 1, file) == 1 &&
         fwrite((const void *)(uintptr_t)address, 1, bytes, file) == bytes;
}

int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload,
                     int payload_bytes, uint64_t *bases, const size_t *sizes,
                     int regions, void *user) {
  uint32_t happened[COUNTERS];
  FILE *file;
  int is_fine;
  (void)user;
  if (driver->fast_memory && regions > 2) {
    if (sizes[2] > driver->fast_memory_size)
      return -1;
    bases[2] = driver->fast_memory;
  }
  if (!(file = fopen("ethosu.call", "wb")))
    return -1;
  is_fine = put(file, (uintptr_t)payload, (uint32_t)payload_bytes);
  for (int region = 0; region < regions; ++region)
    is_fine = is_fine && put(file, bases[region], (uint32_t)sizes[region]);
  if (fclose(file) || !is_fine || system(CARINA_INVOKE " ethosu.call -o ethosu.answer") ||
      !(file = fopen("ethosu.answer", "rb")))
    return -1;

  is_fine = fread(happened, sizeof happened, 1, file) == 1;
  for (int region = 1; region < regions; ++region)
    is_fine = is_fine &&
              fread((void *)(uintptr_t)bases[region], 1, sizes[region], file) == sizes[region];
  for (int counter = 0; counter < COUNTERS; ++counter)
    if (is_fine && is_pmu_on && counting >> counter & 1)
      counts[counter] += happened[events[counter]];
  return fclose(file) || !is_fine ? -1 : 0;
}

void ETHOSU_PMU_Enable(struct ethosu_driver *driver) {
  (void)driver;
  is_pmu_on = 1;
}

void ETHOSU_PMU_Disable(struct ethosu_driver *driver) {
  (void)driver;
  is_pmu_on = 0;
}

void ETHOSU_PMU_Set_EVTYPER(struct ethosu_driver *driver, uint32_t counter,
                            enum ethosu_pmu_event_type event) {
  (void)driver;
  events[counter] = event;
}

void ETHOSU_PMU_CNTR_Enable(struct ethosu_driver *driver, uint32_t mask) {
  (void)driver;
  counting |= mask;
}

void ETHOSU_PMU_EVCNTR_ALL_Reset(struct ethosu_driver *driver) {
  (void)driver;
  for (int counter = 0; counter < COUNTERS; ++counter)
    counts[counter] = 0;
}

uint32_t ETHOSU_PMU_Get_EVCNTR(struct ethosu_driver *driver, uint32_t counter) {
  (void)driver;
  return counts[counter];
}
