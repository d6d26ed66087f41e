// SPDX-License-Identifier: MIT
#include "features/wait_hooks.h"

#include <bpf/libbpf.h>

#include "features/kprobe.h"
#include "features/probes.h"

#define STILL_WORKS \
	"-e context-switches still shows where threads block, and stat their time in run queues"

int probe_wait_hook(bool *ret_is_kprobe)
{
	struct kernel_function function;
	AUTO(close_fd) int event = -1;

	/* The variable lets tests see what a kernel without either hook gives. */
	if (getenv("PERFPIN_NO_WAIT_HOOK"))
		return -EOPNOTSUPP;
	probes_init();
	if (libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0) {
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

struct finding wait_hook_failure(int err)
{
	if (err == -EACCES)
		return (struct finding){
			.outcome = OUTCOME_LIMITED,
			.detail =
				"off-cpu needs a kprobe on this kernel, and this process may not create one",
			.fix = "run as root, with CAP_SYS_ADMIN; " STILL_WORKS,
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
