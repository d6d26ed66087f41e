/* SPDX-License-Identifier: MIT */
/*
 * How the store PERFPIN_STORE_MEMORY records growth. A sample's period, and a count's weight, are
 * bytes of memory that were added. If a sampled page is freed within PERFPIN_GROWTH_HOLD_NS, its
 * period is taken off the weight and becomes 0, in place. The numbers of samples stay as they are.
 */
#ifndef PERFPIN_GROWTH_H
#define PERFPIN_GROWTH_H

#define PERFPIN_GROWTH_HOLD_NS 10000000000ULL

/* The index in perfpin_config.later of the mean bytes between two samples, or 0 for none. */
#define PERFPIN_CONFIG_GROWTH_PERIOD 8

#endif /* PERFPIN_GROWTH_H */
