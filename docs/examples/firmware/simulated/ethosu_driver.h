/* A stand-in for the part of Arm's driver that Carina's sources call. */
#ifndef ETHOSU_DRIVER_H
#define ETHOSU_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ethosu_driver {
  uint64_t fast_memory;
  size_t fast_memory_size;
};

struct ethosu_driver *ethosu_reserve_driver(void);
int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload,
                     int payload_bytes, uint64_t *bases, const size_t *sizes,
                     int regions, void *user);
#define ethosu_invoke(...) ethosu_invoke_v3(__VA_ARGS__, NULL)

#ifdef __cplusplus
}
#endif

#endif
