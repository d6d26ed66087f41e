// SPDX-License-Identifier: MIT
/*
 * filter_agrees COUNT: compiles that many random expressions, and has the kernel judge random
 * samples by each. The reference is worked out as the text is written, with no parser and no jumps.
 * Prints how many samples were accepted and rejected.
 */
#include <err.h>

#include <bpf/bpf.h>

#include "base/cgroups.h"
#include "config/filter.h"
#include "tests/random.h"
#include "trial.h"

#include "trial.skel.h"

#define SAMPLES 64 /* a set of them is a word */

#define PICK(array) ((array)[pick(ARRAY_SIZE(array))])

/* There are few values, so that comparisons often hold, and they lie at the edges of the range. */
static const __u64 numbers[] = { 0,	     1,		 2,	     1000,
				 UINT32_MAX, 1ULL << 32, 1ULL << 63, UINT64_MAX - 1,
				 UINT64_MAX };
static const char *const comms[] = {
	"",	   "a",	      "ab",	  "a b",       "a*",
	"a\"b",	   "1234567", "12345678", "123456789", "123456789012345",
	"\xff\xfe"
};
static const char *const cgroups[] = { "/",  "/a",	 "/ab", "/a/b",	   "/a/b/c",
				       "/b", "/a\\x2db", "/a*", "/abab/c", "/[a]/b" };
static const char *const globs[] = { "/*",   "/*/b",  "/a*b",  "/*a*b/*", "/?",
				     "/??*", "/a\\*", "/[a]*", "/*b*c",	  "/**/?/c" };

static const struct {
	const char *name;
	enum filter_field field;
} numeric_fields[] = {
	{ "pid", FILTER_PID }, { "tid", FILTER_TID },	    { "UID", FILTER_UID },
	{ "cpu", FILTER_CPU }, { "period", FILTER_PERIOD }, { "addr", FILTER_ADDRESS },
};

static struct sample {
	struct filter_input input;
	const char *comm;
	const char *cgroup;
} samples[SAMPLES];

static __u64 seed = 9;
static FILE *text;

static size_t pick(size_t count)
{
	return next_random(&seed) % count;
}

#define SAMPLES_WHERE(condition)                                             \
	({                                                                   \
		__u64 set = 0;                                               \
		for_each_row(sample, samples)                                \
			set |= (condition) ? 1ULL << (sample - samples) : 0; \
		set;                                                         \
	})

/* Each write_*() writes some text, and returns the set of samples for which that holds. */

static __u64 write_name(bool is_comm)
{
	const char *name = is_comm ? PICK(comms) : PICK(cgroups);
	bool is_prefix = pick(2);
	size_t length = is_prefix ? strlen(name) - pick(2) * (strlen(name) > 1) : strlen(name);

	fputc('"', text);
	for (size_t i = 0; i < length; i++)
		fprintf(text, "%s%c",
			strchr("*\"", name[i]) || (name[i] == '\\' && i + 1 == length) ? "\\" : "",
			name[i]);
	fputs(is_prefix ? "*\"" : "\"", text);
	return SAMPLES_WHERE(
		strncmp(is_comm ? sample->comm : sample->cgroup, name, length + !is_prefix) == 0);
}

static __u64 write_number(void)
{
	__u64 number = PICK(numbers);

	fprintf(text, pick(2) ? "%llu" : "0x%llx", number);
	return number;
}

/* The samples whose field equals the value that it writes. */
static __u64 write_value(enum filter_field field)
{
	__u64 number;

	if (field == FILTER_COMM || field == FILTER_CGROUP)
		return write_name(field == FILTER_COMM);
	if (field == FILTER_MODE)
		fputs((number = pick(2)) ? "user" : "kernel", text);
	else
		number = write_number();
	return SAMPLES_WHERE(sample->input.fields[field] == number);
}

static __u64 write_order(enum filter_field field)
{
	bool less = pick(2), or_equal = pick(2);
	__u64 number;

	fprintf(text, "%c%s", less ? '<' : '>', or_equal ? "=" : "");
	number = write_number();
	return SAMPLES_WHERE(sample->input.fields[field] == number ?
				     or_equal :
				     (sample->input.fields[field] < number) == less);
}

static __u64 write_comparison(void)
{
	static const char *const other_names[] = { "comm", "cgroup", "mode" };
	static const enum filter_field others[] = { FILTER_COMM, FILTER_CGROUP, FILTER_MODE };
	bool numeric = pick(2);
	size_t which = pick(numeric ? ARRAY_SIZE(numeric_fields) : ARRAY_SIZE(others));
	enum filter_field field = numeric ? numeric_fields[which].field : others[which];
	__u64 set;

	fputs(numeric ? numeric_fields[which].name : other_names[which], text);
	switch (pick(numeric ? 6 : 3)) {
	case 0:
		fputs(" == ", text);
		return write_value(field);
	case 1:
		fputs("!=", text);
		return ~write_value(field);
	case 2:
		fputs(" in (", text);
		for (set = write_value(field); pick(2); set |= write_value(field))
			fputs(", ", text);
		fputc(')', text);
		return set;
	default:
		return write_order(field);
	}
}

static __u64 write_or(int depth);

static __u64 write_term(int depth)
{
	__u64 set;

	if (pick(4) == 0) {
		fputc('!', text);
		return ~write_term(depth);
	}
	if (!depth || pick(3))
		return write_comparison();
	fputc('(', text);
	set = write_or(depth - 1);
	fputc(')', text);
	return set;
}

static __u64 write_or(int depth)
{
	__u64 any = 0;

	for (;; fputs("||", text)) {
		__u64 all = write_term(depth);

		for (; pick(2); all &= write_term(depth))
			fputs(" && ", text);
		any |= all;
		if (pick(2))
			return any;
	}
}

static __u64 choose_scope(char *scope)
{
	const char *path = pick(2) ? PICK(cgroups) : PICK(globs);

	if (pick(2))
		return UINT64_MAX;
	sprintf(scope, "/un*related\n%s\n", path);
	/* The reference for globs is libc's fnmatch(). */
	return SAMPLES_WHERE(cgroup_matches(sample->cgroup, path));
}

static void make_samples(void)
{
	for_each_row(sample, samples) {
		for_each_row(field, sample->input.fields)
			*field = PICK(numbers);
		sample->input.fields[FILTER_MODE] = pick(2);
		sample->comm = PICK(comms);
		sample->cgroup = PICK(cgroups);
		strncpy((char *)&sample->input.fields[FILTER_COMM], sample->comm,
			PERFPIN_COMM_SIZE);
	}
}

/* Loading each one also shows that the verifier takes whatever can be compiled. */
static __u64 ask_kernel(const struct filter *filter)
{
	struct trial_bpf *skel = trial_bpf__open();
	LIBBPF_OPTS(bpf_test_run_opts, run);
	__u64 set = 0;

	if (skel)
		skel->rodata->compiled = *filter;
	if (!skel || trial_bpf__load(skel))
		err(1, "cannot load");
	for_each_row(sample, samples) {
		skel->bss->trial.input = sample->input;
		strncpy(skel->bss->trial.path, sample->cgroup, sizeof(skel->bss->trial.path) - 1);
		if (bpf_prog_test_run_opts(bpf_program__fd(skel->progs.judge), &run))
			err(1, "cannot run");
		set |= (__u64)run.retval << (sample - samples);
	}
	trial_bpf__destroy(skel);
	return set;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0, accepted = 0;

	for (long done = 0; done < count;) {
		struct perfpin_config config = {};
		struct filter filter;
		__u64 expected;

		make_samples();
		text = fmemopen(config.filter, sizeof(config.filter), "w");
		expected = choose_scope(config.cgroups);
		expected &= write_or(3);
		fclose(text);
		/* Longer ones can be over the limit of comparisons. */
		if (strlen(config.filter) > 400)
			continue;
		if (filter_compile(&config, &filter) || ask_kernel(&filter) != expected)
			errx(1, "they disagree on %s in the scope %s", config.filter,
			     config.cgroups);
		accepted += __builtin_popcountll(expected);
		done++;
	}
	printf("%ld %ld\n", accepted, count * SAMPLES - accepted);
	return 0;
}
