// SPDX-License-Identifier: MIT
/*
 * readelf --debug-dump=frames-interp FILE | rows_agree FILE: checks both ends of each of readelf's
 * rows against the table that the sampler would get. Prints the rows checked, those whose rule
 * cannot be followed, and the table's bytes for each of its rows.
 */
#include <err.h>
#include <fcntl.h>

#include "elf/unwind.h"

#define MAX_COLUMNS 64
#define CELL_SIZE   32

struct text_row {
	__u64 address;
	char cfa[CELL_SIZE], fp[CELL_SIZE], bx[CELL_SIZE], ra[CELL_SIZE];
};

static struct elf_file file;
static struct unwind_table table;
static __u64 *words;
static size_t checked, unsupported;

static const struct rule *rule_at(__u64 address)
{
	const __u32 *offsets = (const __u32 *)words;
	__u32 low = 0, high = table.rows;
	__u64 offset;

	if (!elf_code_offset(&file, address, 1, &offset))
		errx(1, "%llx is not in code", address);
	while (high - low > 1)
		*(offsets[(low + high) / 2] <= offset ? &low : &high) = (low + high) / 2;
	return (const struct rule *)&words[TABLE_RULES(table.rows)] +
	       ((const __u16 *)&words[TABLE_NUMBERS(table.rows)])[low];
}

static struct text_row spell(const struct rule *rule)
{
	static const char *const x86[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp" };
	struct text_row row = { .cfa = "exp", .fp = "u", .bx = "u", .ra = "u" };
	const int base = rule->cfa_register;

	if (rule->flags & RULE_DEREFERENCE)
		;
	else if (file.machine == EM_X86_64 ? base < 8 : base == 31)
		sprintf(row.cfa, "%s%+d", base < 8 ? x86[base] : "sp", rule->cfa_offset);
	else
		sprintf(row.cfa, "%c%d%+d", file.machine == EM_X86_64 ? 'r' : 'x', base,
			rule->cfa_offset);
	if (rule->saves_fp)
		sprintf(row.fp, rule->flags & RULE_FP_BY_FP ? "exp" : "c%+d", rule->fp_offset);
	if (rule->saves_bx)
		sprintf(row.bx, "c%+d", rule->bx_offset);
	if (!(rule->flags & RULE_RA_IN_REGISTER))
		sprintf(row.ra, "c%+d", rule->ra_offset);
	else if (rule->ra_register != 30)
		sprintf(row.ra, "r%d", rule->ra_register);
	return row;
}

/* Rules do not restore a register that is saved in another register or by an expression. */
static bool register_agrees(const char *theirs, const char *ours)
{
	return streq(theirs, ours) || (*theirs != 'c' && streq(ours, "u"));
}

static bool agrees(const struct text_row *theirs, const struct rule *rule)
{
	const struct text_row ours = spell(rule);

	switch (rule->kind) {
	case RULE_OUTERMOST:
		return streq(theirs->ra, "u");
	case RULE_SIGNAL:
		return streq(theirs->ra, "exp");
	case RULE_UNSUPPORTED:
		unsupported++;
		return streq(theirs->cfa, "exp") || strstr(theirs->ra, "exp");
	case RULE_UNKNOWN:
		return false;
	default:
		/* The PLT's expression is spelled out, and tested by running it. */
		return (streq(theirs->cfa, ours.cfa) ||
			(streq(theirs->cfa, "exp") && !rule->saves_fp)) &&
		       streq(theirs->ra, ours.ra) && register_agrees(theirs->fp, ours.fp) &&
		       (register_agrees(theirs->bx, ours.bx) ||
			strtol(theirs->bx + 1, NULL, 10) < INT16_MIN);
	}
}

static void check(const struct text_row *row, __u64 end)
{
	const __u64 ends[] = { row->address, end - 1 };

	for_each_row(address, ends) {
		const struct text_row ours = row->address < end ? spell(rule_at(*address)) : *row;

		if (row->address < end && !agrees(row, rule_at(*address)))
			errx(1, "at %llx readelf has %s %s %s %s, and we have %s %s %s %s",
			     *address, row->cfa, row->fp, row->bx, row->ra, ours.cfa, ours.fp,
			     ours.bx, ours.ra);
	}
	checked++;
}

/* readelf adds a register's name in parentheses, which is not a column of its own. */
static size_t split(char *line, char *cells[static MAX_COLUMNS])
{
	size_t count = 0;

	for (char *cell; count < MAX_COLUMNS && (cell = strsep(&line, " \n"));)
		if (*cell && *cell != '(')
			cells[count++] = cell;
	return count;
}

static struct text_row parse_row(char *line, const char *headings_line)
{
	struct text_row row = {
		.address = strtoull(line, NULL, 16), .fp = "u", .bx = "u", .ra = "u"
	};
	char *cells[MAX_COLUMNS], *headings[MAX_COLUMNS];
	AUTO(free_ptr) char *copy = strdup(headings_line);
	size_t count = split(line, cells), known = split(copy, headings);

	for (size_t i = 1; i < count && i < known; i++) {
		const char *name = headings[i];
		char *to = streq(name, "CFA")			    ? row.cfa :
			   streq(name, "ra")			    ? row.ra :
			   streq(name, "rbp") || streq(name, "x29") ? row.fp :
			   streq(name, "rbx") || streq(name, "x19") ? row.bx :
								      NULL;

		if (to)
			snprintf(to, CELL_SIZE, "%s", streq(cells[i], "s") ? "u" : cells[i]);
	}
	return row;
}

static struct text_row *first_row_of(struct dict *cies, const char *offset)
{
	return dict_get(cies, offset, 8, sizeof(struct text_row), NULL);
}

int main(int argc, char **argv)
{
	struct text_row row = {}, *cie = NULL;
	char line[1024], headings[1024] = "";
	struct rows rows = { .file = &file };
	struct dict cies = {};
	__u64 end = 0;

	if (argc != 2 || elf_file_open(open(argv[1], O_RDONLY), &file) || rows_read(&rows) ||
	    rows_pack(&rows, &table, &words))
		errx(1, "cannot read the file");
	while (fgets(line, sizeof(line), stdin)) {
		char *range = strstr(line, " pc=");

		if (*line == '\n' && end) {
			check(&row, TAKE(end, 0));
		} else if (strstr(line, " CIE")) {
			cie = first_row_of(&cies, line);
		} else if (range) {
			row = *first_row_of(&cies, strstr(line, "cie=") + 4);
			row.address = strtoull(range + 4, &range, 16);
			end = strtoull(range + 2, NULL, 16);
			cie = NULL;
		} else if (strstr(line, " LOC ")) {
			memcpy(headings, line, sizeof(line));
		} else if (strspn(line, "0123456789abcdef") == 16) {
			const struct text_row next = parse_row(line, headings);

			if (cie)
				*cie = next;
			else if (next.address > row.address)
				check(&row, next.address);
			row = next;
		}
	}
	printf("%zu %zu %u\n", checked, unsupported,
	       table.rows ? howmany(table.words * 8, table.rows) : 0);
	return 0;
}
