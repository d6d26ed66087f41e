perfpin.conf(5)

# NAME

perfpin.conf - the settings of a monitor

# SYNOPSIS

/etc/perfpin/_NAME_.conf

# DESCRIPTION

Each file describes the monitor of that name, which *perfpin.target* starts at boot as
*perfpin@*_NAME_*.service*. After adding one, run *systemctl daemon-reload* and *systemctl start
perfpin.target*. After changing one, reload its service, which keeps the history.

Lines read _KEY_ = _VALUE_, and a comment starts with # or ;. The section *[monitor]* and
*version = 1* are optional. Each key is also a flag of *perfpin start*, which overrides it.

# SETTINGS

Those marked _fixed_ change only by a restart, which discards the history. So do CPUs that
the monitor did not start with, and *unwind = auto* if it started without.

*event* = _EVENT_
	What to sample, as perf names it. Repeatable; fixed. Default cpu-clock.

*counter* = _EVENT_
	What to read with each sample and count for each cgroup. Repeatable; fixed.

*frequency* = _HZ_, *period* = _N_
	Samples a second on each CPU, or events between samples. Default 49 Hz.

*cgroup* = _PATH_
	Only this cgroup or glob, and those below. Repeatable. Default the whole host.

*kernel-scope* = yes|no
	Open the events for those cgroups alone.

*cpu* = _LIST_, *exclude* = _LIST_, *filter* = _EXPRESSION_
	Only these CPUs; none of user,kernel,idle,guest; only samples for which this holds.

*unwind* = auto|fp|none
	By tables where there are any, by frame pointers, or not at all.

*net* = yes|no
	Count each cgroup's packets and connections.

*memory* = _SIZE_, *unwind-memory* = _SIZE_, *max-cgroups* = _N_
	The budget for all maps, and its parts for unwind tables and for cgroups. Fixed.

*window* = _DURATION_
	Equal samples are summed over this long. Fixed. Default 10s.

*readers* = _GROUP_
	Who may read besides the owner. *perfpin-serve.service* is in the group *perfpin*.

# FILES

/etc/default/perfpin
	May set *PERFPIN_SERVE_FLAGS* and *PERFPIN_AGENT_FLAGS* for *perfpin-serve.service* and
	*perfpin-agent.service*.

# SEE ALSO

*perfpin*(1)
