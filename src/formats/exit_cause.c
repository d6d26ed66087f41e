// SPDX-License-Identifier: MIT
/* Puts the cause of an exit into words. */
#include <signal.h>

#include "base/text.h"
#include "formats/exits.h"

/* The kernel's first real-time signal. The C library keeps some, and numbers the rest from 34. */
#define FIRST_REALTIME_SIGNAL 34

#define SYS_SECCOMP_CODE 1

const char *exit_kind_name(unsigned int kind)
{
	static const char *const names[] = {
		[PERFPIN_EXIT_STATUS] = "status",
		[PERFPIN_EXIT_SIGNAL] = "signal",
		[PERFPIN_EXIT_CRASH] = "crash",
		[PERFPIN_EXIT_OOM] = "oom",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

struct phrase signal_name(unsigned int signal)
{
	const char *abbreviation = sigabbrev_np((int)signal);
	struct phrase name;

	if (abbreviation)
		snprintf(name.text, sizeof(name.text), "SIG%s", abbreviation);
	else if (signal >= FIRST_REALTIME_SIGNAL)
		snprintf(name.text, sizeof(name.text), "SIGRTMIN+%u",
			 signal - FIRST_REALTIME_SIGNAL);
	else
		snprintf(name.text, sizeof(name.text), "signal %u", signal);
	return name;
}

/* Returns NULL if the signal's name says it all. */
static const char *fault_name(const struct perfpin_exit_cause *cause)
{
	static const char *const by_address[] = {
		[PERFPIN_FAULT_NULL] = "null pointer",
		[PERFPIN_FAULT_STACK] = "stack overflow",
		[PERFPIN_FAULT_JUMP] = "jump to a bad address",
	};
	static const struct {
		int signal;
		int code;
		const char *name;
	} by_code[] = {
		{ .signal = SIGSEGV, .code = SEGV_MAPERR, .name = "address not mapped" },
		{ .signal = SIGSEGV, .code = SEGV_ACCERR, .name = "access not permitted" },
		{ .signal = SIGBUS, .code = BUS_ADRALN, .name = "misaligned address" },
		{ .signal = SIGBUS,
		  .code = BUS_ADRERR,
		  .name = "mapped file cut short or unreadable" },
		{ .signal = SIGBUS, .code = BUS_MCEERR_AR, .name = "hardware memory error" },
		{ .signal = SIGFPE, .code = FPE_INTDIV, .name = "division by zero" },
		{ .signal = SIGSYS, .code = SYS_SECCOMP_CODE, .name = "refused by seccomp" },
	};

	if (cause->fault && cause->fault < ARRAY_SIZE(by_address))
		return by_address[cause->fault];
	for_each_row(row, by_code)
		if (row->signal == (cause->handled_signal ?: cause->signal) &&
		    row->code == cause->signal_code)
			return row->name;
	return NULL;
}

static void write_shortage(const struct exit_row *row, FILE *out)
{
	char path[ESCAPED_SIZE(PERFPIN_RECORD_SIZE)];

	fputs("OOM kill", out);
	if (row->details.cause.oom == PERFPIN_OOM_HOST)
		fputs(": the host ran out of memory", out);
	else if (row->oom_cgroup)
		fprintf(out, ": %s reached its memory limit", text_escape(path, row->oom_cgroup));
}

static void write_cause(const struct exit_row *row, FILE *out)
{
	const struct perfpin_exit_cause *cause = &row->details.cause;
	char comm[ESCAPED_SIZE(PERFPIN_COMM_SIZE)];
	const char *fault = fault_name(cause);

	if (cause->kind == PERFPIN_EXIT_OOM) {
		write_shortage(row, out);
		return;
	}
	if (cause->signal)
		fputs(signal_name(cause->signal).text, out);
	else
		fprintf(out, "status %u", cause->status);
	if (cause->sender == PERFPIN_SENDER_OTHER)
		fprintf(out, " from %s (pid %u, uid %u)", text_escape(comm, cause->sender_comm),
			row->details.sender_pid, row->details.sender_uid);
	else if (cause->sender == PERFPIN_SENDER_KERNEL && cause->kind != PERFPIN_EXIT_CRASH)
		fputs(" from the kernel", out);
	else if (cause->sender == PERFPIN_SENDER_SELF && cause->signal != SIGABRT)
		fputs(" from itself", out);
	if (cause->handled_signal && cause->handled_signal != cause->signal)
		fprintf(out, " after %s", signal_name(cause->handled_signal).text);
	if (fault)
		fprintf(out, " (%s)", fault);
}

struct exit_cause_text describe_exit(const struct exit_row *row)
{
	struct exit_cause_text cause = {};
	FILE *out = fmemopen(cause.text, sizeof(cause.text) - 1, "w");

	if (out) {
		write_cause(row, out);
		fclose(out);
	}
	return cause;
}
