/* SPDX-License-Identifier: MIT */
/* Hybrid CPUs, such as Intel's P- and E-cores or Arm's big.LITTLE, have a PMU for each kind of
 * core. */
#pragma once

#include "pmu/event.h"

/*
 * Sets *ret to the event that is to be opened on that CPU. A name that was given without a PMU is
 * looked up again in the CPU's own, because its encoding can differ there. Returns false if the
 * event belongs to another kind of core.
 */
bool event_for_cpu(const struct perfpin_event *event, unsigned int cpu, struct perfpin_event *ret);
