// SPDX-License-Identifier: MIT
/*
 * with empty-sampler COMMAND...: runs it while an empty BPF program samples every page fault.
 * with empty-hook TRACEPOINT COMMAND...: runs it while one is on that tracepoint.
 *
 * The program stays attached while the descriptors are open, which the command inherits.
 */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "program.h"

static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					   { .code = BPF_JMP | BPF_EXIT } };

static void attach_empty_hook(const char *tracepoint)
{
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "empty", "MIT", nothing, 2, NULL);

	/* The copy is not closed at exec. */
	if (dup(bpf_raw_tracepoint_open(tracepoint, program)) < 0)
		errx(1, "cannot attach to %s", tracepoint);
}

static void attach_empty_sampler(void)
{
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
	char **command = argv + 2;

	if (argc > 2 && strcmp(argv[1], "empty-sampler") == 0)
		attach_empty_sampler();
	else if (argc > 3 && strcmp(argv[1], "empty-hook") == 0)
		attach_empty_hook(*command++);
	else
		errx(2, "see the top of with.c");
	execvp(*command, command);
	err(1, "%s", *command);
}
