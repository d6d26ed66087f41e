// SPDX-License-Identifier: MIT
/* The store of memory growth. The sampler can interrupt it, so it has rings of its own. */
#include "hooks/growth.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
