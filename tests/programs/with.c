// SPDX-License-Identifier: MIT
/*
 * with empty-sampler COMMAND...  runs it while an empty BPF program samples every page fault
 *
 * The program stays attached while the descriptors are open, which the command inherits.
 */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "program.h"

static void attach_empty_sampler(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_PAGE_FAULTS,
					 .sample_period = 1 };
	int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "MIT", nothing, 2, NULL);

	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		if (ioctl((int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, 0),
			  PERF_EVENT_IOC_SET_BPF, program))
			err(1, "cannot sample CPU %ld", cpu);
}

int main(int argc, char **argv)
{
	if (argc < 3 || strcmp(argv[1], "empty-sampler") != 0)
		errx(2, "see the top of with.c");
	attach_empty_sampler();
	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
