libperfpin(3)

# NAME

libperfpin - read perfpin's monitors and snapshots, and a program's own counters

# SYNOPSIS

*#include <perfpin/perfpin.h>*++
*#include <perfpin/counts.h>*++
*#include <perfpin/symbolizer.h>*++
*#include <perfpin/counters.h>*

cc program.c $(pkg-config --cflags --libs perfpin)

# DESCRIPTION

libperfpin reads the data that *perfpin*(1) records. Reading needs no privilege, and does not consume the
data. The library prints nothing. A function that returns *int* reports a failure as a negative errno.
The headers describe every function; these are the ones to start with.

*perfpin_reader_open*()
	Opens a monitor by name, through the agent's socket or from file descriptors, or opens a snapshot.
	A stack is cut off after 127 frames. With the flag *PERFPIN_READ_DEEP_STACKS*, a user stack has up to
	512, and an entry of kind *PERFPIN_FRAME_OMITTED* stands for the middle of a deeper one.
	The option *store* chooses waits, exits or memory growth in place of the perf events' samples.
	The socket for tenants gives a snapshot of the caller's own cgroups.

*perfpin_reader_counts*(), *perfpin_reader_cgroups*()
	Iterate over the profile's sample counts, and over each cgroup's totals.

*perfpin_counts_cursor_open*(), *perfpin_counts_cursor_read*(), *perfpin_counts_cursor_save*()
	Read a live monitor's counts in batches, with each sample exactly once, also after a restart.

*perfpin_symbolizer_name*(), *perfpin_symbolizer_fold*()
	Name an entry's kernel, native and runtime frames, from the symbol cache, through the socket or from
	the snapshot. They parse no binary, and demangle only with a function that the caller gives.

*perfpin_counts_cursor_fd*(), *perfpin_cursor_fd*()
	Give a descriptor for *poll*(2) and *epoll*(7).

*perfpin_reader_check*()
	Iterates over the problems for which *perfpin status --check* fails.

*perfpin_reader_reopen*()
	Opens the monitor that has taken the name of a stopped one.

*perfpin_reader_exits*()
	Iterates over the processes that ended by a signal or with a status other than 0.

*perfpin_reader_cgroups_between*(), *perfpin_reader_history*(), *perfpin_reader_history_since*()
	Iterate over each cgroup's figures for a past interval, or over its rows for each window, and
	learn how far back those reach.

*perfpin_cursor_open*(), *perfpin_cursor_read*(), *perfpin_cursor_wait*()
	Follow individual samples, and report exactly how many were overwritten before they were read.

*perfpin_entry_label*(), *perfpin_entry_trace*()
	Give one of the application's labels of an entry, or its trace and span id.

*perfpin_reader_threads*()
	Iterates over the threads in scope, with the state and the stack that each has now.

*perfpin_reader_symbols*()
	Opens the whole symbol table of a frame's file. The file's _build_id_, if it is known, identifies its
	debug file.

*perfpin_reader_forget_files*()
	Frees the files that the reader has given out. A long-running program calls this between reads.

*perfpin_counters_new*()
	Creates a set of perf events with which a program measures itself. This needs no monitor.

# SEE ALSO

*perfpin*(1), and library.md and the examples in /usr/share/doc/perfpin.
