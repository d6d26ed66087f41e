// SPDX-License-Identifier: MIT
/* A monitor's programs. They are one object because they share their settings and their maps. */
#include "hooks/cgroups.h"
#include "hooks/net.h"
#include "hooks/sampling.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
