// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <getopt.h>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/flags.h"

#define OPERAND	   1   /* what getopt returns for an operand */
#define FIRST_LONG 256 /* getopt's value for flag 0, above every letter */

static int apply(const struct flag *flag, struct options *options, const char *text)
{
	void *field = (char *)options + flag->offset;

	if (flag->setting)
		return settings_set(&options->flags, flag->setting, text);
	if (flag->selects)
		return selector_set(&options->selector, flag->name, text);
	if (flag->shapes_report)
		return report_options_set(&options->report, flag->name, text);
	if (flag->set)
		return flag->set(options, text);
	if (flag->value_name)
		*(const char **)field = text;
	else
		*(bool *)field = true;
	return 0;
}

static const struct flag *flag_of(const struct flag *flags, int value)
{
	if (value >= FIRST_LONG)
		return &flags[value - FIRST_LONG];
	while (flags->name && flags->letter != value)
		flags++;
	return value && flags->name ? flags : NULL;
}

static int explain_bad_flag(const struct command *command, const struct flag *flags,
			    const char *argument)
{
	const struct flag *flag = flag_of(flags, optopt);
	char typed[64];
	struct nearest nearest = { .typed = typed };

	if (flag && flag->value_name)
		return log_usage("--%s needs a value; write --%s %s", flag->name, flag->name,
				 flag->value_name);
	if (flag)
		return log_usage("--%s takes no value; leave it out", flag->name);
	if (optopt)
		return log_usage("unknown flag '-%c'; see 'perfpin %s --help'", optopt,
				 command->name);
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(argument + 2, "="), argument + 2);
	for (flag = flags; flag->name; flag++) {
		if (after_prefix(flag->name, typed))
			return log_usage("'--%s' abbreviates more than one flag; write it in full, as in --%s",
					 typed, flag->name);
		nearest_consider(&nearest, flag->name);
	}
	if (nearest.distance <= 2)
		return log_usage("unknown flag '--%s'; did you mean --%s?", typed, nearest.best);
	return log_usage("unknown flag '--%s'; see 'perfpin %s --help'", typed, command->name);
}

static int argument_rule(const struct flag *flag)
{
	return flag->value_name ? required_argument :
	       flag->setting	? optional_argument :
				  no_argument;
}

/* The state for parsing operands: the arguments that are neither flags nor their values. */
struct operands {
	const struct command *command;
	const struct flag *after; /* the flag just before, or NULL */
	struct words *snapshots;  /* of the latest -i or --base */
};

/* A shell's glob gives further files after -i or --base. */
static bool is_snapshot(const struct operands *operands, const char *text)
{
	return operands->snapshots && (!monitor_name_is_valid(text) || access(text, F_OK) == 0);
}

static int take_operand(struct operands *operands, const char *text, struct options *options)
{
	const struct flag *flag = TAKE_PTR(operands->after);
	const unsigned int takes = operands->command->takes;

	if (flag && flag->setting && !flag->value_name && !parse_switch(text, &(bool){ false }))
		return log_usage("'%s' would be the monitor's name; write --%s=%s", text,
				 flag->name, text);
	if (is_snapshot(operands, text))
		return words_add(operands->snapshots, text);
	if (takes & TAKES_NAME && !options->source_options.name)
		options->source_options.name = options->request.name = text;
	else if (takes & TAKES_PATTERN && !options->pattern)
		options->pattern = text;
	else
		return log_usage("unexpected argument '%s'; see 'perfpin %s --help'", text,
				 operands->command->name);
	return 0;
}

static int take_flag(struct operands *operands, const struct flag *flag, struct options *options)
{
	operands->after = optarg ? NULL : flag;
	if (flag->taken_by == TAKES_INPUT)
		operands->snapshots = &options->source_options.inputs;
	else if (flag->taken_by == TAKES_BASE)
		operands->snapshots = &options->base;
	return apply(flag, options, optarg);
}

static int parse_arguments(const struct command *command, int argc, char **argv,
			   struct options *options)
{
	/*
	 * '+' stops at a recorded command, whose flags are its own. '-' returns operands in order.
	 */
	char letters[2 * MAX_FLAGS + 2] = { command->takes & TAKES_TARGET ? '+' : '-' };
	struct operands operands = { .command = command };
	struct option longs[MAX_FLAGS] = {};
	struct flag flags[MAX_FLAGS];
	char *end = letters + 1;
	int value, err = 0;

	list_flags(command, flags);
	for (int i = 0; flags[i].name; i++) {
		longs[i] = (struct option){ .name = flags[i].name,
					    .has_arg = argument_rule(&flags[i]),
					    .flag = NULL,
					    .val = FIRST_LONG + i };
		if (flags[i].letter)
			end += sprintf(end, "%c%s", flags[i].letter,
				       flags[i].value_name ? ":" : "");
	}
	opterr = 0;
	while (!err && (value = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (value == '?')
			return explain_bad_flag(command, flags, argv[optind - 1]);
		err = value == OPERAND ? take_operand(&operands, optarg, options) :
					 take_flag(&operands, flag_of(flags, value), options);
	}
	if (command->takes & TAKES_TARGET)
		options->command = optind < argc ? argv + optind : NULL;
	operands.after = NULL;
	while (!err && !options->command && optind < argc)
		err = take_operand(&operands, argv[optind++], options);
	return err;
}

/* A monitor has the host's pids and cgroup paths, and a user in a container sees others. */
static int resolve_namespaces(struct options *options)
{
	const struct source_options *source = &options->source_options;
	struct selector *selector = &options->selector;
	const bool is_live = !source->inputs.count;
	char root[PATH_MAX] = "/";
	int err = 0;

	if (is_live && selector->pid_count && !in_host_pid_namespace())
		return log_error(-EXDEV,
				 "cannot select pid %u from inside a pid namespace; use --comm or --cgroup, or run perfpin in the host's (--pid=host)",
				 selector->pids[0]);
	if (is_live && selector->tid_count && !in_host_pid_namespace())
		return log_error(-EXDEV,
				 "cannot select thread %u from inside a pid namespace; use --comm, or run perfpin in the host's (--pid=host)",
				 selector->tids[0]);
	if (is_live && options->cgroups.count && !in_host_cgroup_namespace()) {
		if (!source->socket)
			return log_error(-EXDEV,
					 "cannot select cgroup '%s' from inside a cgroup namespace; read through an agent with --socket, or run perfpin in the host's (--cgroupns=host)",
					 options->cgroups.words[0]);
		err = source_find_cgroup_root(source, root);
	}
	for (size_t i = 0; !err && i < options->cgroups.count; i++)
		err = selector_add_cgroup(selector, root, options->cgroups.words[i]);
	return err;
}

int options_parse(const struct command *command, int argc, char **argv, struct options *options)
{
	struct selector *selector = &options->selector;
	int err;

	options->request =
		(struct request){ .name = PERFPIN_DEFAULT_NAME, .flags = &options->flags };
	options->depth = UINT32_MAX;
	err = parse_arguments(command, argc, argv, options);
	if (err)
		return err;
	if (!monitor_name_is_valid(options->request.name))
		return log_usage("bad name '%s'; use up to %d letters, digits, '-' and '_', starting with a letter or digit",
				 options->request.name, PERFPIN_NAME_SIZE - 1);
	if (selector->last_ns && selector->from_ns)
		return log_usage("both --last and --from say where to begin; keep one");
	if (options->source_options.inputs.count &&
	    (options->source_options.socket || options->follow || options->interval_ns))
		return log_usage(
			"a snapshot stands still; give -i without --socket, --follow and --interval");
	if (options->source_options.burst_frequency && !options->source_options.burst_ns)
		return log_usage("--burst-frequency is the rate of a burst; add --burst 10s");
	if (options->source_options.burst_ns &&
	    (options->source_options.inputs.count || selector->last_ns || selector->from_ns ||
	     selector->to_ns || options->base_from_ns || options->base_to_ns))
		return log_usage(
			"a burst samples from now on; give it without -i and without times");
	options->request.symbols = options->report.symbols.directories;
	options->source_options.root = options->request.root;
	options->source_options.cache = options->request.cache;
	if (!options->source_options.socket && !options->request.root)
		options->source_options.socket = getenv("PERFPIN_SOCKET");
	if (options->source_options.socket && !*options->source_options.socket)
		options->source_options.socket = NULL;
	if (options->output && streq(options->output, "-"))
		options->output = NULL;
	if (!options->format)
		options->format = exporter_by_path(options->output);
	if ((options->report.sort || options->report.limit) && !options->format->has_rows)
		return log_usage("%s has no rows for --sort or --limit; give -f text, tree or callers",
				 options->format->name);
	if (command->takes & TAKES_OUTPUT && options->format->prepare)
		options->format->prepare(&options->report);
	if (command->takes & TAKES_OUTPUT)
		err = report_options_choose_event(&options->report, selector);
	return err ? err : resolve_namespaces(options);
}

void options_release(struct options *options)
{
	selector_release(&options->selector);
	free(options->source_options.inputs.words);
	free(options->cgroups.words);
	free(options->base.words);
	free(options->report.symbols.directories.words);
	free(options->serve.hosts.words);
}

void options_write_help(const struct command *command, FILE *out)
{
	struct flag flags[MAX_FLAGS];

	fprintf(out, "Usage: perfpin %s%s [FLAGS]%s\n\n%s.\n\n", command->name,
		command->takes & TAKES_NAME    ? " [NAME]" :
		command->takes & TAKES_PATTERN ? " [PATTERN]" :
						 "",
		command->takes & TAKES_TARGET ? " {-- COMMAND... | --pid PID | --cgroup PATH}" : "",
		command->help);
	list_flags(command, flags);
	for (const struct flag *flag = flags; flag->name; flag++) {
		char letter[4] = "", spelling[48];

		if (flag_is_refused(command, flag))
			continue;
		if (flag->letter)
			snprintf(letter, sizeof(letter), "-%c,", flag->letter);
		snprintf(spelling, sizeof(spelling), "--%s %s", flag->name, flag->value_name ?: "");
		fprintf(out, "  %3s %-22s %s\n", letter, spelling, flag->help);
	}
}
