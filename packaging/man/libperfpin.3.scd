libperfpin(3)

# NAME

libperfpin - read perfpin's monitors and snapshots, and a program's own counters

# SYNOPSIS

*#include <perfpin/perfpin.h>*

cc program.c $(pkg-config --cflags --libs perfpin)

# DESCRIPTION

Reading needs no privilege and consumes nothing. The library prints nothing. A function that returns *int*
fails with a negative errno. The headers describe each of them.

*perfpin_reader_open*()
	Opens a monitor by name, through the agent or from descriptors; or a snapshot.

*perfpin_reader_counts*(), *perfpin_reader_cgroups*()
	Visit the profile's counts, and each cgroup's totals.

*perfpin_cursor_open*(), *perfpin_cursor_read*(), *perfpin_cursor_wait*()
	Follow single samples, and learn exactly how many were lost.

*perfpin_counters_new*()
	Begins a set of events with which a program measures itself.

# SEE ALSO

*perfpin*(1), and library.md and the examples in /usr/share/doc/perfpin.
