// SPDX-License-Identifier: MIT
#include "features/checks.h"

#include <glob.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/cgroups.h"
#include "base/cpus.h"
#include "base/host.h"
#include "base/log.h"
#include "base/units.h"
#include "config/settings.h"
#include "features/exit_hook.h"
#include "features/kernel_version.h"
#include "features/probes.h"
#include "features/wait_hooks.h"
#include "pmu/parse.h"
#include "reader/pins.h"
#include "symbols/kernel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

PRINTF(4)
static void report(struct finding *finding, enum outcome outcome, const char *fix,
		   const char *format, ...)
{
	va_list args;

	finding->outcome = outcome;
	finding->fix = fix;
	va_start(args, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, args);
	va_end(args);
}

#define pass(finding, ...) report(finding, OUTCOME_OK, NULL, __VA_ARGS__)

static bool can_try_programs(struct finding *finding)
{
	report(finding, OUTCOME_UNKNOWN, NULL, "cannot be tried without loading a program");
	return probe_program() == 0;
}

/* This is the only check that goes by version, because probing for the bug could hang the host. */
static void check_kernel(struct finding *finding, const char *root)
{
	struct utsname system;

	uname(&system);
	if (kernel_reads_user_safely(system.release, system.version))
		pass(finding, "Linux %s on %s", system.release, system.machine);
	else
		report(finding, OUTCOME_FAILED,
		       "boot Linux 6.3.10 or later, or a 6.1 from 6.1.36 on",
		       "Linux %s can deadlock when a user stack is read in an interrupt",
		       system.release);
}

static void check_capabilities(struct finding *finding, const char *root)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		pass(finding, "may load BPF programs and open perf events");
	else
		report(finding, OUTCOME_FAILED, "run it as root (sudo), or grant both",
		       "this needs the privileges CAP_BPF and CAP_PERFMON");
}

static void check_btf(struct finding *finding, const char *root)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		pass(finding, KERNEL_BTF);
	else
		report(finding, OUTCOME_FAILED,
		       "mount /sys, or boot a kernel with CONFIG_DEBUG_INFO_BTF=y",
		       "the kernel's BTF is not at " KERNEL_BTF);
}

static void check_cgroups(struct finding *finding, const char *root)
{
	char path[PATH_MAX];

	if (!cgroup2_in_use())
		report(finding, OUTCOME_FAILED, "boot with systemd.unified_cgroup_hierarchy=1",
		       "this host has no cgroup v2 hierarchy, so every task would seem to be in the root cgroup");
	else if (!in_host_cgroup_namespace())
		report(finding, OUTCOME_LIMITED, "run in the host's (--cgroupns=host)",
		       "inside a cgroup namespace, --cgroup, accounting and `record` are refused");
	else
		pass(finding,
		     cgroup_of_self("memory", path) ? "v2" : "hybrid; the v2 paths are used");
}

static void check_programs(struct finding *finding, const char *root)
{
	int err = probe_program();

	if (!err)
		pass(finding, "perf_event programs load");
	else
		report(finding, OUTCOME_FAILED,
		       err == -EPERM ?
			       "run as root outside any user namespace, with bpf() allowed by seccomp" :
			       "boot a kernel with CONFIG_BPF_EVENTS=y",
		       "the kernel refuses BPF programs (%s)", strerror(-err));
}

static void check_lockdown(struct finding *finding, const char *root)
{
	if (!can_try_programs(finding))
		return;
	if (probe_helper(BPF_FUNC_probe_read_kernel))
		pass(finding, "programs may read kernel memory");
	else
		report(finding, OUTCOME_FAILED, "boot with lockdown=integrity or none",
		       "kernel lockdown (confidentiality) forbids programs to read kernel memory");
}

static void check_helpers(struct finding *finding, const char *root)
{
#define HELPER(name) BPF_FUNC_##name, "bpf_" #name
	static const struct {
		int id;
		const char *name;
	} helpers[] = {
		{ HELPER(get_attach_cookie) },
		{ HELPER(get_current_task_btf) },
		{ HELPER(get_stack) },
		{ HELPER(ktime_get_boot_ns) },
		{ HELPER(loop) },
		{ HELPER(probe_read_user) },
		{ HELPER(task_pt_regs) },
	};

	if (!can_try_programs(finding))
		return;
	pass(finding, "all that the sampler calls");
	for_each_row(helper, helpers)
		if (!probe_helper(helper->id))
			report(finding, OUTCOME_FAILED, "boot a kernel that has it",
			       "the kernel refuses the helper %s", helper->name);
}

static void check_events(struct finding *finding, const char *root)
{
	const struct perfpin_config config = config_defaults();
	struct perfpin_cpus online = {};
	AUTO(close_fd) int fd = cpus_read("online", &online);
	struct event_target target = ON_CPU(cpus_next(&online, 0));

	target.rate.period = NSEC_PER_SEC;
	if (!fd)
		fd = event_open(&config.events[0], &target);
	if (fd >= 0)
		pass(finding, "up to %ld Hz (kernel.perf_event_max_sample_rate)",
		     read_kernel_setting("perf_event_max_sample_rate", 0));
	else
		report(finding, OUTCOME_FAILED,
		       "run as root with perf_event_open() allowed by seccomp; above 2, that setting also needs CAP_SYS_ADMIN",
		       "cannot open a perf event (%s) with kernel.perf_event_paranoid at %ld",
		       strerror(-fd), read_kernel_setting("perf_event_paranoid", 0));
}

static void check_bpffs(struct finding *finding, const char *root)
{
	if (would_be_on_bpffs(root))
		pass(finding, "at %s", root);
	else if (streq(root, PERFPIN_DEFAULT_ROOT) && has_capability(CAP_SYS_ADMIN))
		pass(finding, "`start` will mount one at %s", root);
	else
		report(finding, OUTCOME_FAILED,
		       "mount one there: mount -t bpf -o mode=0755 bpf DIR", "%s is not on a bpffs",
		       root);
}

static void check_lookup(struct finding *finding, const char *root)
{
	int err;

	if (!can_try_programs(finding))
		return;
	err = probe_lookup();
	if (!err)
		pass(finding, "the lock-free lookup agrees with /proc/self/maps");
	else
		report(finding, OUTCOME_LIMITED, "please report this kernel's version",
		       "the lock-free lookup %s, so user frames that bpf_find_vma cannot resolve are [unresolved]",
		       err == -EDOM ? "fails its self-test" : "does not load");
}

static void check_exit_hook(struct finding *finding, const char *root)
{
	if (!can_try_programs(finding))
		return;
	switch (probe_exit_hook()) {
	case EXIT_HOOK_TRACEPOINT:
		pass(finding, "recorded at the tracepoint sched_process_exit");
		break;
	case EXIT_HOOK_KPROBE:
		pass(finding, "recorded at a kprobe on " EXIT_KPROBE_FUNCTION);
		break;
	default:
		report(finding, OUTCOME_LIMITED, EXIT_HOOK_FIX, EXIT_HOOK_MISSING);
	}
}

static void check_kernel_symbols(struct finding *finding, const char *root)
{
	__u64 text;

	if (kernel_text_start(&text) == 0)
		pass(finding, "from /proc/kallsyms");
	else
		report(finding, OUTCOME_LIMITED,
		       "run with CAP_SYSLOG and kernel.kptr_restrict below 2",
		       "/proc/kallsyms hides its addresses, so kernel frames are [unresolved]");
}

static void check_sharing(struct finding *finding, const char *root)
{
	if (read_kernel_setting("unprivileged_bpf_disabled", 0))
		pass(finding, "readers cannot load programs");
	else
		report(finding, OUTCOME_LIMITED, "set it to 2 with sysctl",
		       "--readers is refused: kernel.unprivileged_bpf_disabled is 0, so a reader could load a program that writes the maps");
}

static void check_stack_depth(struct finding *finding, const char *root)
{
	long depth = read_kernel_setting("perf_event_max_stack", PERFPIN_MAX_DEPTH);

	if (depth >= PERFPIN_MAX_DEPTH)
		pass(finding, "%d frames", PERFPIN_MAX_DEPTH);
	else
		report(finding, OUTCOME_LIMITED, "set it to 127 with sysctl",
		       "kernel.perf_event_max_stack cuts kernel stacks at %ld frames", depth);
}

static void check_scaling(struct finding *finding, const char *root)
{
	if (!can_try_programs(finding))
		return;
	if (probe_scaling())
		pass(finding, "counters can take turns on the PMU");
	else
		report(finding, OUTCOME_LIMITED, "for more than fit, boot a kernel that has it",
		       "the kernel refuses bpf_perf_event_read_value, so counters cannot be scaled: each hardware counter keeps the PMU to itself, or is not measured");
}

static void check_pmus(struct finding *finding, const char *root)
{
	char *end = finding->detail + sizeof(finding->detail);
	glob_t found = {};

	pass(finding, "see 'perfpin events' for those of:");
	glob(PMU_DEVICES "/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *at = strchr(finding->detail, '\0');

		snprintf(at, end - at, " %s", strrchr(found.gl_pathv[i], '/') + 1);
	}
	globfree(&found);
}

const struct check check_table[CHECKS] = {
	{ .name = "kernel", .run = check_kernel, .first = true },
	{ .name = "capabilities", .run = check_capabilities, .first = true },
	{ .name = "btf", .run = check_btf, .first = true },
	{ .name = "cgroups", .run = check_cgroups, .first = true },
	{ .name = "programs", .run = check_programs, .first = true },
	{ .name = "lockdown", .run = check_lockdown },
	{ .name = "helpers", .run = check_helpers },
	{ .name = "perf-events", .run = check_events },
	{ .name = "bpffs", .run = check_bpffs },
	{ .name = "mapping-lookup", .run = check_lookup },
	{ .name = "kernel-symbols", .run = check_kernel_symbols },
	{ .name = "kernel-stacks", .run = check_stack_depth },
	{ .name = "waits", .run = check_wait_hook },
	{ .name = "exits", .run = check_exit_hook },
	{ .name = "readers", .run = check_sharing },
	{ .name = "counter-scaling", .run = check_scaling },
	{ .name = "pmus", .run = check_pmus },
};

int check_host(void)
{
	struct finding finding;

	probes_init();
	for_each_row(check, check_table) {
		if (!check->first)
			continue;
		check->run(&finding, NULL);
		if (finding.outcome == OUTCOME_FAILED)
			return log_error(-EOPNOTSUPP, "%s; %s", finding.detail, finding.fix);
	}
	return 0;
}

int check_accounting(const struct perfpin_config *config)
{
	if (config->net && !config->max_cgroups)
		return log_usage("--net counts for each cgroup, and --max-cgroups is 0; raise it");
	if (config->net && !has_capability(CAP_NET_ADMIN) && !has_capability(CAP_SYS_ADMIN))
		return log_error(-EPERM, "--net needs CAP_NET_ADMIN; run as root, or grant it");
	/*
	 * The cgroup scan and the socket hooks would cover only the namespace's part of the tree.
	 */
	if (config->max_cgroups && !in_host_cgroup_namespace())
		return log_error(-EXDEV,
				 "cannot account for cgroups from inside a cgroup namespace; run perfpin in the host's (--cgroupns=host), or give --max-cgroups 0");
	return 0;
}

int check_readers(gid_t group)
{
	struct finding finding;

	check_sharing(&finding, NULL);
	if (finding.outcome != OUTCOME_OK)
		return log_error(-EPERM, "%s; %s", finding.detail, finding.fix);
	if (!has_capability(CAP_CHOWN) && group != getegid() && !group_member(group))
		return log_error(-EPERM,
				 "cannot give the monitor to group %u; join that group, or run with CAP_CHOWN",
				 group);
	return 0;
}

/*
 * The most memory that the loader itself needs, for the kernel's BTF, its symbols and the verifier.
 * Later verifiers keep more for each instruction.
 */
static __u64 loader_memory(void)
{
	struct utsname system;

	uname(&system);
	return (strverscmp(system.release, "6.2") < 0 ? 24 : 40) * MIB;
}

int check_memory(__u64 bytes)
{
	__u64 host = (__u64)sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct memory_limit limit;

	if (bytes > host / 2)
		return log_error(-ENOMEM,
				 "%s is more than half of this host's memory; lower --memory",
				 format_size(bytes).text);
	/* Beyond memory.max the kernel does not fail the allocation: it kills a process. */
	probe_memory_limit(&limit);
	if (bytes + loader_memory() > limit.room)
		return log_error(-ENOMEM,
				 "the maps need %s and loading them %s more, but %s allows %s, of which %s is free; raise that limit, or lower --memory",
				 format_size(bytes).text, format_size(loader_memory()).text,
				 limit.file, format_size(limit.bytes).text,
				 format_size(limit.room).text);
	return 0;
}

int explain_failure(int err, const char *format, ...)
{
	void (*const suspects[])(struct finding *, const char *) = { check_lockdown, check_helpers,
								     check_events };
	struct finding finding;
	struct rlimit files;
	char what[256];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);

	if (err == -EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0)
		return log_error(err,
				 "%s: the limit of %llu open files is too low; raise it with 'ulimit -n'",
				 what, (__u64)files.rlim_cur);
	if (err == -ENOMEM)
		return log_error(err,
				 "%s: out of memory; lower --memory, or raise this cgroup's memory.max",
				 what);
	for_each_row(suspect, suspects) {
		(*suspect)(&finding, NULL);
		if (finding.outcome == OUTCOME_FAILED)
			return log_error(err, "%s: %s; %s", what, finding.detail, finding.fix);
	}
	return log_error(err,
			 "%s (%s); run 'perfpin doctor', or set PERFPIN_DEBUG=1 for the kernel's log",
			 what, strerror(-err));
}

void warn_of_degraded(__u32 degraded)
{
	static const struct {
		__u32 bit;
		void (*run)(struct finding *finding, const char *root);
	} causes[] = {
		{ PERFPIN_DEGRADED_KERNEL, check_kernel_symbols },
		{ PERFPIN_DEGRADED_MAPPINGS, check_lookup },
		{ PERFPIN_DEGRADED_SCALING, check_scaling },
	};
	struct finding finding;

	for_each_row(cause, causes) {
		if (!(degraded & cause->bit))
			continue;
		cause->run(&finding, NULL);
		log_warning("%s; %s", finding.detail, finding.fix ?: "try again");
	}
}
