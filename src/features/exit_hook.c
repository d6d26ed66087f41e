// SPDX-License-Identifier: MIT
#include "features/exit_hook.h"

#include <bpf/bpf.h>

#include "base/base.h"
#include "features/kprobe.h"

/*
 * The tracepoint got a second argument when it was moved. The kernel refuses to attach a program
 * that reads one too many, which is much quicker to try than to look up in the kernel's BTF.
 */
static bool tracepoint_has_memory(void)
{
	const struct bpf_insn read_second[] = {
		{ .code = BPF_LDX | BPF_MEM | BPF_DW, .src_reg = BPF_REG_1, .off = sizeof(__u64) },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO(close_fd)
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "perfpin_probe", "Dual MIT/GPL",
				    read_second, ARRAY_SIZE(read_second), NULL);
	AUTO(close_fd)
	int link = program < 0 ? program : bpf_raw_tracepoint_open("sched_process_exit", program);

	return link >= 0;
}

enum exit_hook probe_exit_hook(void)
{
	AUTO(close_fd) int kprobe = -1;

	if (tracepoint_has_memory())
		return EXIT_HOOK_TRACEPOINT;
	kprobe = kprobe_open(EXIT_KPROBE_FUNCTION);
	return kprobe >= 0 ? EXIT_HOOK_KPROBE : EXIT_HOOK_NONE;
}
