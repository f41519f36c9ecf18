/* A stand-in for the NPU's counters. They give the simulator's estimates. */
#ifndef PMU_ETHOSU_H
#define PMU_ETHOSU_H

#include "ethosu_driver.h"

#ifdef __cplusplus
extern "C" {
#endif

enum ethosu_pmu_event_type {
  ETHOSU_PMU_NPU_ACTIVE,
  ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED,
  ETHOSU_PMU_AXI0_WR_DATA_BEAT_WRITTEN,
  ETHOSU_PMU_AXI1_RD_DATA_BEAT_RECEIVED
};

void ETHOSU_PMU_Enable(struct ethosu_driver *driver);
void ETHOSU_PMU_Disable(struct ethosu_driver *driver);
void ETHOSU_PMU_Set_EVTYPER(struct ethosu_driver *driver, uint32_t counter,
                            enum ethosu_pmu_event_type event);
void ETHOSU_PMU_CNTR_Enable(struct ethosu_driver *driver, uint32_t mask);
void ETHOSU_PMU_EVCNTR_ALL_Reset(struct ethosu_driver *driver);
uint32_t ETHOSU_PMU_Get_EVCNTR(struct ethosu_driver *driver, uint32_t counter);

#ifdef __cplusplus
}
#endif

#endif
