// SPDX-License-Identifier: MIT
/* Prepares the tracepoint program for kernels on which other programs can interrupt it. */
#include "loader/nesting.h"

#include "features/kernel_types.h"

/*
 * The program does not declare the kfuncs as weak externs. On a kernel that lacks them, libbpf
 * before 1.3 would search the modules' BTF, and fail without CAP_SYS_ADMIN.
 */
static int link_irq_kfuncs(struct bpf_program *program, int save_id, int restore_id)
{
	const size_t count = bpf_program__insn_cnt(program);
	AUTO(free_ptr) struct bpf_insn *insns = calloc(count, sizeof(*insns));

	if (!insns)
		return -ENOMEM;
	memcpy(insns, bpf_program__insns(program), count * sizeof(*insns));
	for (struct bpf_insn *insn = insns; insn < insns + count; insn++) {
		if (insn->code != (BPF_JMP | BPF_CALL) || insn->src_reg ||
		    (insn->imm != CALL_LOCAL_IRQ_SAVE && insn->imm != CALL_LOCAL_IRQ_RESTORE))
			continue;
		insn->src_reg = BPF_PSEUDO_KFUNC_CALL;
		insn->imm = insn->imm == CALL_LOCAL_IRQ_SAVE ? save_id : restore_id;
	}
	return bpf_program__set_insns(program, insns, count);
}

int nesting_prepare(struct bpf_program *tracer, struct sampler_settings *settings)
{
	AUTO(free_btf) struct btf *btf = btf__load_vmlinux_btf();
	int save_id, restore_id;

	if (!btf)
		return negative_errno();
	/* This function runs the programs of syscalls:* with preemption and interrupts on. */
	if (btf__find_by_name_kind(btf, "trace_call_bpf_faultable", BTF_KIND_FUNC) < 0)
		return 0;
	settings->tracer_nests = true;

	save_id = btf__find_by_name_kind(btf, "bpf_local_irq_save", BTF_KIND_FUNC);
	restore_id = btf__find_by_name_kind(btf, "bpf_local_irq_restore", BTF_KIND_FUNC);
	/* The variable lets tests use a clock's interrupts in place of NMIs, which need a PMU. */
	if (save_id < 0 || restore_id < 0 || getenv("PERFPIN_NO_IRQ_SAVE"))
		return 0;
	settings->masks_interrupts = true;
	return link_irq_kfuncs(tracer, save_id, restore_id);
}
