/* SPDX-License-Identifier: MIT */
#pragma once

#include <perfpin/counters.h>

#include "base/base.h"

DEFINE_RELEASE(free_counters, struct perfpin_counters *, perfpin_counters_free)
