// SPDX-License-Identifier: MIT
/* The store of waits. The sampler can interrupt these programs, so they have rings of their own. */
#define STORE_DETAILS "store/wait_details.h"

#include "hooks/waits.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
