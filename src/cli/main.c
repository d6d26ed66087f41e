// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "cli/cli.h"

#define EXIT_USAGE 2

#define READS (TAKES_NAME | TAKES_SOCKET | TAKES_INPUT)

static const struct command commands[] = {
	{ .name = "record",
	  .run = cmd_record,
	  .takes = TAKES_SETTINGS | TAKES_OUTPUT | TAKES_TARGET,
	  .help = "Profile a command, process or cgroup once, and leave nothing running" },
	{ .name = "start",
	  .run = cmd_start,
	  .takes = TAKES_NAME | TAKES_SETTINGS,
	  .help = "Start a monitor that outlives this command" },
	{ .name = "upgrade",
	  .run = cmd_upgrade,
	  .takes = TAKES_NAME | TAKES_SETTINGS,
	  .help = "Replace a monitor's programs or settings, and keep its history" },
	{ .name = "sync",
	  .run = cmd_sync,
	  .takes = TAKES_NAME | TAKES_ALL | TAKES_SYMBOLS,
	  .help = "Load a monitor's unwind tables and symbols, and reopen its dead events" },
	{ .name = "stop",
	  .run = cmd_stop,
	  .takes = TAKES_NAME,
	  .help = "Stop a monitor and free its memory" },
	{ .name = "list",
	  .run = cmd_list,
	  .takes = TAKES_SOCKET | TAKES_JSON,
	  .help = "List the monitors" },
	{ .name = "status",
	  .run = cmd_status,
	  .takes = READS | TAKES_JSON | TAKES_CHECK,
	  .help = "Show a monitor's health, and how far back its data reaches" },
	{ .name = "report",
	  .run = cmd_report,
	  .takes = READS | TAKES_BASE | TAKES_BASE_TIMES | TAKES_THREADS | TAKES_SELECTORS |
		   TAKES_CGROUPS | TAKES_OUTPUT | TAKES_BURST,
	  .help = "Write a profile as a table, a flame graph, pprof or another format" },
	{ .name = "tail",
	  .run = cmd_tail,
	  .takes = READS | TAKES_THREADS | TAKES_SELECTORS | TAKES_CGROUPS | TAKES_JSON |
		   TAKES_FOLLOW,
	  .help = "Show single samples in order of time" },
	{ .name = "threads",
	  .run = cmd_threads,
	  .takes = TAKES_NAME | TAKES_SOCKET | TAKES_THREADS | TAKES_STACKS | TAKES_CGROUPS |
		   TAKES_JSON,
	  .help = "Show what each thread is doing now, for how long, and its stack" },
	{ .name = "exits",
	  .run = cmd_exits,
	  .takes = READS | TAKES_THREADS | TAKES_SELECTORS | TAKES_CGROUPS | TAKES_JSON |
		   TAKES_LINES,
	  .help = "Show the processes that crashed, were killed or failed, with their stacks" },
	{ .name = "why",
	  .run = cmd_why,
	  .takes = READS | TAKES_SELECTORS | TAKES_CGROUPS | TAKES_JSON | TAKES_LINES,
	  .help = "Tell why a service last died, and what it did in its last seconds" },
	{ .name = "stat",
	  .run = cmd_stat,
	  .takes = READS | TAKES_CGROUPS | TAKES_INTERVAL | TAKES_TABLE | TAKES_JSON,
	  .help = "Show each cgroup's CPU time, waits, memory and traffic" },
	{ .name = "top",
	  .run = cmd_top,
	  .takes = TAKES_EVENT | TAKES_NAME | TAKES_SOCKET | TAKES_CGROUPS | TAKES_INTERVAL,
	  .help = "Watch the cgroups, and look into their functions and their past" },
	{ .name = "snapshot",
	  .run = cmd_snapshot,
	  .takes = TAKES_NAME | TAKES_SOCKET | TAKES_SELECTORS | TAKES_CGROUPS | TAKES_FILE |
		   TAKES_BURST,
	  .help = "Save a monitor's data and symbols in a file" },
	{ .name = "agent",
	  .run = cmd_agent,
	  .takes = TAKES_AGENT | TAKES_SYMBOLS,
	  .help = "Keep the monitors in sync, hand them out and archive them" },
	{ .name = "serve",
	  .run = cmd_serve,
	  .takes = READS | TAKES_SERVER,
	  .help = "Offer metrics, profiles and a web view over HTTP" },
	{ .name = "push",
	  .run = cmd_push,
	  .takes = TAKES_NAME | TAKES_SOCKET | TAKES_SELECTORS | TAKES_CGROUPS | TAKES_PUSH,
	  .help = "Send profiles to Pyroscope, or to any receiver of OTLP" },
	{ .name = "events",
	  .run = cmd_events,
	  .takes = TAKES_PATTERN | TAKES_JSON,
	  .help = "List this host's events, and what each can do" },
	{ .name = "doctor",
	  .run = cmd_doctor,
	  .takes = TAKES_JSON,
	  .help = "Say what works on this host, and how to mend the rest" },
};

static void write_help(FILE *out)
{
	fputs("Usage: perfpin COMMAND [NAME] [FLAGS]\n\n"
	      "Profiles that keep recording in the kernel, with no process alive.\n\n",
	      out);
	for_each_row(command, commands)
		fprintf(out, "  %-8s %s\n", command->name, command->help);
	fputs("\nNAME defaults to '" PERFPIN_DEFAULT_NAME
	      "'. 'perfpin COMMAND --help' lists a command's flags,\n"
	      "and 'perfpin --version' gives the version.\n",
	      out);
}

/* Brings the command to argv[1], from behind any --root and --cache. */
static void move_command_first(int argc, char **argv)
{
	int at = 1;

	while (at < argc && (after_prefix(argv[at], "--root") || after_prefix(argv[at], "--cache")))
		at += strchr(argv[at], '=') ? 1 : 2;
	if (at < argc) {
		char *command = argv[at];

		memmove(&argv[2], &argv[1], (at - 1) * sizeof(*argv));
		argv[1] = command;
	}
}

static int run(const struct command *command, int argc, char **argv)
{
	AUTO(options_release) struct options options = {};
	int err = options_parse(command, argc, argv, &options);

	if (!err && options.help)
		options_write_help(command, stdout);
	return err || options.help ? err : command->run(&options);
}

static int dispatch(int argc, char **argv)
{
	struct nearest nearest = {};

	if (argc < 2) {
		write_help(stderr);
		return -EUSAGE;
	}
	move_command_first(argc, argv);
	if (streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help")) {
		write_help(stdout);
		return 0;
	}
	if (streq(argv[1], "--version") || streq(argv[1], "-V")) {
		printf("perfpin " PERFPIN_VERSION " (monitor ABI %d)\n", PERFPIN_ABI_VERSION);
		return 0;
	}
	nearest.typed = argv[1];
	for_each_row(command, commands) {
		if (streq(argv[1], command->name))
			return run(command, argc - 1, argv + 1);
		nearest_consider(&nearest, command->name);
	}
	if (nearest.distance <= 2)
		return log_usage("unknown command '%s'; did you mean '%s'?", argv[1], nearest.best);
	return log_usage("unknown command '%s'; see 'perfpin --help'", argv[1]);
}

int main(int argc, char **argv)
{
	int result = dispatch(argc, argv);

	if ((fflush(stdout) || ferror(stdout)) && result >= 0)
		result = log_errno(negative_errno(), "cannot write the output");
	if (result >= 0)
		return result;
	return result == -EUSAGE ? EXIT_USAGE : EXIT_FAILURE;
}
