/* SPDX-License-Identifier: MIT */
/* The settings and the working memory of the programs for waits. */
#pragma once

#include "core/state.h"
#include "core/wait_split.h"

const volatile struct wait_settings wait_settings;

array_map(absences, struct absence, 0); /* by bank */
