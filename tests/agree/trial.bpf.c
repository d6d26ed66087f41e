// SPDX-License-Identifier: MIT
/* The sampler's own evaluator, on samples that the test makes up. */
#include "core/expression.h"

#include "trial.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct filter compiled;
struct trial trial;
static struct cgroup_match match;

SEC("syscall")
int judge(void *ctx)
{
	filter_match_cgroup(&compiled, trial.path, &match);
	trial.input.fields[FILTER_CGROUP] = match.bits;
	return filter_in_scope(&compiled, match.bits) && filter_accepts(&compiled, &trial.input);
}
