// SPDX-License-Identifier: MIT
#include "features/probes.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <time.h>

#include <bpf/bpf.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "base/maps.h"
#include "base/units.h"
#include "bpf/shared/private.h"
#include "features/kernel_types.h"
#include "pmu/page.h"

#include "probe.skel.h"

DEFINE_RELEASE(destroy_probe, struct probe_bpf *, probe_bpf__destroy)

bool probes_want_statistics(void)
{
	return streq(getenv("PERFPIN_DEBUG") ?: "", "verifier");
}

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	return level == LIBBPF_DEBUG &&
			       !(probes_want_statistics() && strstr(format, "PROG LOAD LOG")) ?
		       0 :
		       vfprintf(stderr, format, args);
}

void probes_init(void)
{
	libbpf_set_print(log_debug_enabled() ? print_libbpf : NULL);
}

const struct bpf_object_open_opts *probe_open_opts(void)
{
	static struct bpf_object_open_opts opts = { .sz = sizeof(opts) };

	opts.btf_custom_path = secure_getenv("PERFPIN_BTF") ?: kernel_types_path();
	return &opts;
}

static int try_program(struct bpf_insn first, char *log, size_t log_size)
{
	const struct bpf_insn program[] = { first, { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .log_buf = log, .log_size = log_size,
		    .log_level = log != NULL);
	AUTO(close_fd)
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "perfpin_try", "Dual MIT/GPL", program,
			       ARRAY_SIZE(program), &opts);

	return fd < 0 ? fd : 0;
}

int probe_program(void)
{
	return try_program((struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K }, NULL, 0);
}

/* libbpf 1.1 has such a probe, but it does not recognise "cannot use helper". */
bool probe_helper(int helper)
{
	char log[4096] = "";

	/* The call has no arguments, so what matters is why it is rejected. */
	try_program((struct bpf_insn){ .code = BPF_JMP | BPF_CALL, .imm = helper }, log,
		    sizeof(log));
	return !strstr(log, "invalid func") && !strstr(log, "unknown func") &&
	       !strstr(log, "cannot use helper");
}

bool probe_scaling(void)
{
	/*
	 * The variable lets tests force the fallback, on a kernel that has both a PMU and the
	 * helper.
	 */
	return !getenv("PERFPIN_NO_SCALING") && probe_helper(BPF_FUNC_perf_event_read_value);
}

/* Returns 1 if the lookup found this code mapping, 0 if it is not code, or a negative errno. */
static int check_mapping(int program, const struct maps_entry *entry)
{
	struct lookup_probe probe = { .address = entry->start };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &probe, .ctx_size_in = sizeof(probe));
	const bool is_file = *entry->name == '/';
	int err;

	/*
	 * Anonymous mappings change as this process allocates, and [vsyscall] is in no process's
	 * tree.
	 */
	if (!is_file && !streq(entry->name, "[vdso]") && !streq(entry->name, "[stack]"))
		return 0;
	err = bpf_prog_test_run_opts(program, &run);
	if (err)
		return err;
	if (!entry->is_code)
		return run.retval == LOOKUP_NOT_CODE ? 0 : -EDOM;
	if (run.retval != LOOKUP_FOUND || probe.start != entry->start || probe.end != entry->end)
		return -EDOM;
	return !is_file || probe.page_offset * getpagesize() == entry->offset ? 1 : -EDOM;
}

/* Returns the descriptor of the probe program, which is loaded once and kept until exit. */
int probe_lookup_program(void)
{
	AUTO(destroy_probe) struct probe_bpf *skel = NULL;
	static int program;

	if (program)
		return program;
	probes_init();
	skel = probe_bpf__open_opts(probe_open_opts());
	program = skel && !probe_bpf__load(skel) ?
			  fcntl(bpf_program__fd(skel->progs.perfpin_probe), F_DUPFD_CLOEXEC, 3) :
			  -1;
	return program = program < 0 ? negative_errno() : program;
}

int probe_lookup(void)
{
	AUTO(close_file) FILE *maps = NULL;
	struct maps_entry entry;
	int found = 0;

	/* The variable forces the fallback, for tests and for an operator who doubts the lookup. */
	if (getenv("PERFPIN_USE_FIND_VMA"))
		return -EDOM;
	if (probe_lookup_program() < 0)
		return probe_lookup_program();
	maps = fopen("/proc/self/maps", "re");
	if (!maps)
		return negative_errno();
	while (maps_read(maps, &entry)) {
		int result = check_mapping(probe_lookup_program(), &entry);

		if (result < 0)
			return result;
		found += result;
	}
	return found ? 0 : -EDOM;
}

__u64 probe_code_mask(void)
{
#ifdef __aarch64__
	/* xpaclri strips what this kernel uses for signatures, and does nothing on older CPUs. */
	register __u64 pointer __asm__("x30") = (1ULL << 55) - 1;

	__asm__("hint #7" : "+r"(pointer));
	return pointer;
#else
	return UINT64_MAX;
#endif
}

struct instant {
	__u64 ticks;
	__u64 ns;
};

/* Reads the TSC and the clock together. Any try can be interrupted, so the fastest one is used. */
static struct instant read_both_clocks(void)
{
	struct instant best = {};
	__u64 least = UINT64_MAX;

	for (int i = 0; i < 8; i++) {
		__u64 before = cpu_registers.clock(), spread;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		spread = cpu_registers.clock() - before;
		if (spread < least)
			best = (struct instant){
				.ticks = before + spread / 2,
				.ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec,
			};
		least = MIN(least, spread);
	}
	return best;
}

__u64 probe_tsc_hz(void)
{
	struct instant first = read_both_clocks(), last;

	sleep_ns(10 * NSEC_PER_MSEC);
	last = read_both_clocks();
	return (__u64)((double)(last.ticks - first.ticks) / (double)(last.ns - first.ns) *
		       NSEC_PER_SEC);
}

/* Returns the cgroup's unreclaimable memory. The keys are those of cgroup v2 and of v1. */
static __u64 held_memory(const char *directory)
{
	static const char *const keys[] = { "anon ", "kernel ", "total_rss " };
	char path[PATH_MAX], line[128];
	AUTO(close_file)
	FILE *file = format_path(path, "%s/memory.stat", directory) ? NULL : fopen(path, "re");
	__u64 held = 0;

	while (file && fgets(line, sizeof(line), file))
		for_each_row(key, keys)
			held += strtoull(after_prefix(line, *key) ?: "0", NULL, 10);
	return held;
}

static void tighten(struct memory_limit *limit, char *directory, const char *name)
{
	char file[PATH_MAX], line[32];
	__u64 bytes, held;

	for (; strlen(directory) > 1; directory = dirname(directory)) {
		if (format_path(file, "%s/%s", directory, name) ||
		    read_line(file, line, sizeof(line)) || parse_number(line, INT64_MAX, &bytes))
			continue;
		held = held_memory(directory);
		if (bytes - MIN(held, bytes) >= limit->room)
			continue;
		limit->bytes = bytes;
		limit->room = bytes - MIN(held, bytes);
		snprintf(limit->file, sizeof(limit->file), "%s", file);
	}
}

void probe_memory_limit(struct memory_limit *ret)
{
	char path[PATH_MAX], directory[PATH_MAX];

	ret->room = UINT64_MAX;
	if (!cgroup_of_self("", path) && !cgroup_directory(path, directory))
		tighten(ret, directory, "memory.max");
	if (!cgroup_of_self("memory", path) &&
	    !format_path(directory, "/sys/fs/cgroup/memory%s", path))
		tighten(ret, directory, "memory.limit_in_bytes");
}

bool is_on_bpffs(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) == 0 && filesystem.f_type == BPF_FS_MAGIC;
}

bool would_be_on_bpffs(const char *path)
{
	char copy[PATH_MAX], *existing = copy;

	if (format_path(copy, "%s", path))
		return false;
	while (access(existing, F_OK) != 0 && strlen(existing) > 1)
		existing = dirname(existing);
	return is_on_bpffs(existing);
}
