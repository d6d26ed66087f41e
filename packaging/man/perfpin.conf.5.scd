perfpin.conf(5)

# NAME

perfpin.conf - the settings of a monitor

# SYNOPSIS

/etc/perfpin/_NAME_.conf

# DESCRIPTION

This file samples one service 99 times a second, and lets the group perfpin read the result:

```
frequency = 99
cgroup = /system.slice/nginx.service
readers = perfpin
```

Each file describes the monitor _NAME_, which *perfpin.target* starts at boot as
*perfpin@*_NAME_*.service*. After you add a file, run *systemctl daemon-reload* and *systemctl start
perfpin.target*. After you change one, reload its service; the monitor keeps its history.

# SYNTAX

A line reads _KEY_ = _VALUE_. A comment starts with # or ;, at the start of a line or after a space.
The section header *[monitor]* and the line *version = 1* are optional. Each key is also a flag of
*perfpin start*, and the flag overrides the key.

A key that is marked _repeatable_ adds to a list. A second *filter* is an error. If any other key is
given twice, the later line wins, with a warning.

Straight or typographic quotes around a value are removed, and so is a final semicolon or comma. In
keys, numbers, keywords and events, typographic dashes and spaces count as plain ones. In a name they
are kept, with a warning. The path of a cgroup that exists is always taken as written.

# SETTINGS

To change a setting that is marked _fixed_, you must restart the monitor, which discards its history.
You must also restart it to add CPUs that it did not start with, or to set *unwind = auto* if it started
without that.

*event* = _EVENT_
	Sample this event, spelled as in perf. The default is cpu-clock. Repeatable; fixed.

	*off-cpu* records the time that threads spend waiting, and an upgrade can add or remove it.
	Waits briefer than the period of *frequency* are sampled; *off-cpu/period=1ms/* sets another.
	*memory-growth* samples stacks by the bytes of resident memory that they add.

*counter* = _EVENT_
	Read this counter with each sample, and total it for each cgroup. Repeatable; fixed.

*frequency* = _HZ_, *period* = _N_
	Take this many samples a second on each CPU, or one sample every _N_ events. The default is 49 Hz.

*cgroup* = _PATH_
	Monitor only this cgroup or glob, and its descendants. The default is the whole host. Repeatable:
	give each path its own line, since a list such as /a, /b is refused.

*kernel-scope* = yes|no
	Open the perf events for those cgroups only, rather than for whole CPUs.

*cpu* = _LIST_
	Sample only these CPUs, such as 0-3,8. Repeatable.

*exclude* = _LIST_
	Leave out any of user,kernel,idle,guest. Repeatable.

*filter* = _EXPRESSION_
	Keep only the samples for which the expression is true, such as comm == nginx. Put a name
	with spaces in quotes, straight or typographic.

*unwind* = auto|fp|none
	Unwind stacks with unwind tables where there are any, with frame pointers only, or not at all.

*exits* = yes|no
	Record each process that crashes, is killed or fails. The default is yes.

*net* = yes|no
	Count each cgroup's packets and connections.

*memory* = _SIZE_
	Limit all of the monitor's maps to this size. Fixed.

*label* = _KEY_=_VALUE_
	A label of the host, for profiles and metrics. Repeatable, up to 8 times and 127 bytes in all.

*runtimes* = _LIST_
	The runtimes whose functions are named: any of python, java and node, or
	none. The default is all.

*app-labels* = yes|no
	Read Go's pprof labels and the thread's trace and span id with each sample. Every reader of the
	monitor then sees them. It needs *unwind = auto*. The default is no.

*unwind-memory* = _SIZE_, *max-cgroups* = _N_
	Set aside this much of *memory* for unwind tables, and room for this many cgroups. Fixed.

*window* = _DURATION_
	Add up identical samples over this interval. The default is 10s. Fixed.

*readers* = _GROUP_
	Let this group read all of the monitor, besides the user who started it. *perfpin-serve.service* runs
	in the group *perfpin*. To give someone only their own cgroups, see *perfpin-tenants*(5).

# FILES

/etc/default/perfpin
	This file may set *PERFPIN_SERVE_FLAGS* for *perfpin-serve.service*, *PERFPIN_PUSH_FLAGS* for
	*perfpin-push.service*, and *PERFPIN_AGENT_FLAGS* for *perfpin-agent.service*. The last replaces
	the agent's default, *--archive /var/lib/perfpin --snapshot-on oom*.

# SEE ALSO

*perfpin*(1), *perfpin-tenants*(5), and configuration.md in /usr/share/doc/perfpin.
