/* SPDX-License-Identifier: MIT */
/* Explains an empty selection. */
#pragma once

#include "query/source.h"

/*
 * Warns of each cgroup, unit, container, pod, comm and pid in the selector that no sample within
 * its times has, and suggests a similar name. Call source_focus() first.
 */
void warn_of_unmatched_selectors(struct source *source, const struct selector *selector);
