// SPDX-License-Identifier: MIT
#include "features/wait_hooks.h"

#include "features/kernel_types.h"
#include "features/kprobe.h"
#include "features/probes.h"

#define STILL_WORKS \
	"-e context-switches still shows where threads block, and stat their time in run queues"

static bool has_tracepoint(void)
{
	const struct btf *types = kernel_types();

	return types &&
	       btf__find_by_name_kind(types, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) > 0;
}

int probe_wait_hook(bool *ret_is_kprobe)
{
	struct kernel_function function;
	AUTO(close_fd) int event = -1;

	/* The variable lets tests see what a kernel without either hook gives. */
	if (getenv("PERFPIN_NO_WAIT_HOOK"))
		return -EOPNOTSUPP;
	probes_init();
	if (has_tracepoint()) {
		*ret_is_kprobe = false;
		return 0;
	}
	if (kernel_find_function(WAIT_KPROBE, &function))
		return -EOPNOTSUPP;
	event = kprobe_open(function.name);
	if (event < 0)
		return event == -EACCES || event == -EPERM ? -EACCES : -EOPNOTSUPP;
	*ret_is_kprobe = true;
	return 0;
}

static bool has_member(const struct btf *btf, const char *struct_name, const char *name)
{
	const int id = btf__find_by_name_kind(btf, struct_name, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (streq(btf__name_by_offset(btf, btf_members(type)[i].name_off), name))
			return true;
	return false;
}

bool probe_needs_wakeup_hook(void)
{
	const struct btf *types = kernel_types();

	return !types || !has_member(types, "task_struct", "throttled") ||
	       !has_member(types, "sched_info", "run_delay");
}

struct finding wait_hook_failure(int err)
{
	if (err == -EACCES)
		return (struct finding){
			.outcome = OUTCOME_LIMITED,
			.detail =
				"off-cpu needs a kprobe on this kernel, and this process may not create one",
			.fix = "run as root; " STILL_WORKS,
		};
	return (struct finding){
		.outcome = OUTCOME_LIMITED,
		.detail =
			"off-cpu cannot be recorded: this kernel has no tracepoint sched_exit_tp, and takes no kprobe on " WAIT_KPROBE,
		.fix = "boot Linux 6.16 or later, or one with CONFIG_KPROBE_EVENTS=y; " STILL_WORKS,
	};
}

void check_wait_hook(struct finding *finding, const char *root)
{
	bool is_kprobe;
	const int err = probe_wait_hook(&is_kprobe);

	if (err) {
		*finding = wait_hook_failure(err);
		return;
	}
	*finding = (struct finding){ .outcome = OUTCOME_OK };
	snprintf(finding->detail, sizeof(finding->detail), "off-cpu uses %s",
		 is_kprobe ? "a kprobe on " WAIT_KPROBE : "the tracepoint sched_exit_tp");
}
