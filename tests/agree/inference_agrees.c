// SPDX-License-Identifier: MIT
/*
 * inference_agrees FILE: infers rules for .text as if the file had no CFI, and compares them with
 * the compiler's CFI. Prints how many bytes of code have CFI, how many of those got a rule, and how
 * many got a wrong one. Each wrong range goes to stderr.
 */
#include <err.h>
#include <fcntl.h>

#include "elf/infer.h"

/* Returns NULL unless the code has a rule that steps to a caller by register + offset. */
static const struct rule *rule_at(const struct rows *rows, __u64 offset)
{
	const size_t i = rows_first_after(rows, rows->count, offset);
	const struct rule *rule;

	if (i == rows->count || rows->all[i].offset > offset)
		return NULL;
	rule = &rows->rules[rows->all[i].rule];
	if ((rule->kind != RULE_PLAIN && rule->kind != RULE_GENERAL) ||
	    rule->flags & RULE_DEREFERENCE)
		return NULL;
	return rule;
}

/* Rules by different registers can both be right, and CFI can note a save a little later. */
static bool contradicts(const struct rule *ours, const struct rule *theirs)
{
	return (ours->cfa_register == theirs->cfa_register &&
		ours->cfa_offset != theirs->cfa_offset) ||
	       (ours->saves_fp && theirs->saves_fp && ours->fp_offset != theirs->fp_offset) ||
	       (ours->ra_offset && theirs->ra_offset && ours->ra_offset != theirs->ra_offset) ||
	       (theirs->from_fp && !ours->saves_fp);
}

int main(int argc, char **argv)
{
	struct elf_file file = NO_ELF_FILE;
	struct rows compiled = { .file = &file }, inferred = { .file = &file };
	size_t described = 0, covered = 0, wrong = 0;
	struct inference inference;
	bool was_wrong = false;
	GElf_Shdr text;

	if (argc != 2 || elf_file_open(open(argv[1], O_RDONLY), &file) ||
	    !elf_section(&file, ".text", &text))
		errx(1, "cannot read the file");
	cfi_add_eh_frame_rows(&compiled);
	rows_sort(&compiled);
	inference_begin(&inference, &inferred);
	infer_rows(&inference, text.sh_addr, text.sh_addr + text.sh_size);
	rows_sort(&inferred);

	for (__u64 at = 0; at < text.sh_size; at++) {
		const struct rule *theirs = rule_at(&compiled, text.sh_offset + at);
		const struct rule *ours = rule_at(&inferred, text.sh_offset + at);
		const bool is_wrong = theirs && ours && contradicts(ours, theirs);

		if (is_wrong && !was_wrong)
			warnx("at %llx the CFA is r%d%+d, and we have r%d%+d", text.sh_addr + at,
			      theirs->cfa_register, theirs->cfa_offset, ours->cfa_register,
			      ours->cfa_offset);
		described += theirs != NULL;
		covered += theirs && ours;
		wrong += is_wrong;
		was_wrong = is_wrong;
	}
	printf("%zu %zu %zu\n", described, covered, wrong);
	return 0;
}
