perfpin(1)

# NAME

perfpin - an always-on profiler that needs no running process

# SYNOPSIS

*perfpin* _COMMAND_ [_NAME_] [_FLAGS_]++
*perfpin* _COMMAND_ *--help*++
*perfpin --version*

# DESCRIPTION

One privileged command starts a _monitor_ and exits. The kernel then goes on sampling, unwinding and
counting stacks in a fixed amount of memory, and overwrites the oldest data first. Members of the
monitor's readers group can read the result without privilege:

```
sudo perfpin start --cgroup /system.slice/nginx.service --readers adm
perfpin report --last 5m -o nginx.svg
```

_NAME_ is the monitor's name, and defaults to *default*. Write a duration (_D_) as 500ms, 30s or 15m,
a size as 64M, and a time in RFC 3339, as 14:05:30 or as -5m. Give a cgroup as it appears in
/proc/PID/cgroup, or as a glob.

# PRIVILEGED COMMANDS

These need root, or CAP_BPF and CAP_PERFMON. *stop* needs only the user who started the monitor.

*record* [_SETTINGS_] [_OUTPUT_] {*--* _COMMAND_... | *--pid* _PID_ | *--cgroup* _PATH_} [*--duration* _D_]
	Profile a command, a process or a cgroup once, and leave nothing running.

*start* [_NAME_] [_SETTINGS_] [*--config* _FILE_]
	Start a monitor. *perfpin.conf*(5) describes the settings; each of its keys is also a flag.

*upgrade* [_NAME_] [_SETTINGS_] [*--config* _FILE_]
	Replace a monitor's BPF programs or change its settings, and keep its history.

*sync* [_NAME_ | *--all*] [*--symbols* _DIR_]
	Load the unwind tables of new binaries, cache their symbols for readers, and reopen the perf events
	of CPUs that have been offline. Finish the stacks of processes that died without those tables. _DIR_
	has copies of the binaries that are no longer on the host.

*stop* [_NAME_]
	Stop a monitor, discard its data and free its memory.

*agent* [*--socket* _PATH_] [*--tenants* _FILE_] [*--archive* _DIR_] [*--archive-size* _SIZE_] [*--archive-age* _D_] [*--snapshot-on* oom,exit]
	Run as a daemon that syncs each monitor as soon as it needs it. The agent can also pass monitors to
	readers in containers through a socket, and keep an archive of snapshots. With *--tenants*, it gives
	tenants their own cgroups' data through a second socket; see *perfpin-tenants*(5).

# COMMANDS THAT READ

With *--socket* _PATH_, these read through the agent. With *-i*, *--input* _SNAPSHOT_, they read a
snapshot file or an archive instead of a live monitor; *list*, *threads*, *top*, *snapshot* and *push* do
not take that flag.

Through the agent's socket for tenants, they read only the tenant's own cgroups, and *top*, *push*,
*tail --follow* and *stat --interval* refuse. There, *report* and *snapshot* take *--burst* _D_ and
*--burst-frequency* _HZ_, to sample those cgroups at a higher rate for that long.

*list* [*--json*]
	List the monitors.

*status* [_NAME_] [*--json*] [*--check*]
	Show a monitor's health, and how far back its data reaches. With *--check*, exit with 1 if the
	monitor is unhealthy.

*report* [_NAME_] [_SELECTORS_] [_OUTPUT_] [*--base* _SNAPSHOT_] [*--base-from* _TIME_] [*--base-to* _TIME_]
	Write a profile. With a base, show how it differs from that snapshot or that interval.

*tail* [_NAME_] [_SELECTORS_] [*-f*|*--follow*] [*--json*] [*--lines*]
	Show individual samples in order of time.

*threads* [_NAME_] [_SELECTORS_] [*--no-idle*] [*--focus* _REGEX_] [*--ignore* _REGEX_] [*--json*] [*--lines*]
	Show what each thread is doing now, for how long, and its stack. Equal stacks are grouped, and the
	longest wait comes first. The monitor needs *-e off-cpu*. This takes no times, event or snapshot.

*exits* [_NAME_] [_SELECTORS_] [*--json*] [*--lines*]
	Show the processes that ended by a signal or with a status other than 0, with the cause and the
	stack. As text, a crash loop is one entry with a count.

*why* [_NAME_] [_SELECTORS_] [*--json*] [*--lines*]
	Show the last death among the selected processes, the CPU and memory of its cgroup before it, and
	what that ran and waited for in its last seconds.

*stat* [_NAME_] [*--depth* _N_] [*--interval* _D_ [*--count* _N_]] [*-f* text|json|prometheus] [*--json*]
	Show each cgroup's CPU time, run-queue and throttled time, memory, OOM kills, counters and network
	traffic. With *--last*, *--from* or *--to*, show them for that interval, widened to whole windows.

*top* [_NAME_] [*--interval* _D_]
	Watch the cgroups in a terminal, see their processes and hottest functions, and step back in
	time. With *--last*, *--from* or *--to*, start paused on that interval. The key *?* lists the keys.

*snapshot* [_NAME_] [_SELECTORS_] *-o* _FILE_
	Save a monitor's data and function names in a file that can be read on any machine.

*serve* [_NAME_] [*--listen* _ADDRESS_:_PORT_] [*--max-series* _N_]
	Serve /metrics, /debug/pprof/profile, /healthz and a web view over HTTP, by default on
	127.0.0.1:9477. Anyone who can connect can read the data. An address beyond loopback needs
	*--token-file* _FILE_ or *--allow-anyone*. *--tls-cert* _FILE_ and *--tls-key* _FILE_ turn on HTTPS.
	*--allow-host* _NAME_ adds a host name that URLs may use.

*push* [_NAME_] [_SELECTORS_] {*--otlp* _URL_ | *--pyroscope* _URL_} [*--state* _FILE_] [*--interval* _D_] [*--once*]
	Send each closed interval to a profile store. With *--state*, resume after a restart.
	*--token-file*, *--header-file*, *--tls-ca*, *--tls-cert* and *--tls-key* each take a _FILE_.
	*--group-by* chooses the labels. By default, only OTLP carries the application's.

# OTHER COMMANDS

*events* [_PATTERN_] [*--json*]
	List this host's perf events, and whether each can be sampled and counted.

*doctor* [*--json*]
	Check what works on this host, and say how to fix what does not.

# SELECTORS

*--last* _D_, *--from* _TIME_, *--to* _TIME_
	Select an interval. The default is everything that the monitor retains. *--since* and *--until*
	mean the same as *--from* and *--to*. A _TIME_ can be RFC 3339, 14:05:30, -5m, "5 min ago",
	yesterday, @1769868330, or the output of *date*(1).

*--cgroup* _PATH_, *--unit* _UNIT_, *--container* _NAME_, *--pod* _NAME_, *--namespace* _NAME_, *--image* _NAME_, *--task* _ID_
	Select cgroups and their descendants. A container's id or a pod's UID serves as its name. *stat* and *top* take these flags too.

*--pid* _PID_, *--comm* _NAME_, *-e*, *--event* _EVENT_
	Select a process, the threads with one name, or one of the monitor's events. *off-cpu* selects
	the time that threads waited. *top* takes *-e* too.

*--label* _KEY_=_VALUE_, *--trace* _ID_
	Select the samples that have one of the application's labels, or that belong to a trace. The
	monitor needs *--app-labels*. Only *report*, *tail*, *snapshot* and *push* take these. _KEY_= selects
	the samples without that key. Among the _SETTINGS_, *--label* describes the host instead.

*--tid* _TID_
	Select a thread in *threads* or *exits*, or in *report* or *tail* as far back as single samples are retained.

# OUTPUT

*-f*, *--format* text|tree|callers|folded|svg|html|timeline|pprof|otlp|speedscope|json
	Choose the format. By default, the suffix of the output file chooses it.

*-o*, *--output* _FILE_
	Write to this file instead of standard output.

*--group-by* _KEYS_
	Split the profile by any of comm, pid, tid, cpu, cgroup, unit, container, pod, task, namespace,
	pod_name, container_name and image. Any other word, or label:_KEY_, is the key of one of the
	application's labels, and labels stands for all of them.

*--focus* _REGEX_, *--ignore* _REGEX_
	Keep, or drop, the stacks that have a matching function. *-f callers* starts at the focus.

*--wall*
	Put time on and off the CPU in one profile. The monitor needs a clock and *off-cpu*.

*--no-idle*
	Leave out idle CPUs, and the waits of threads that have nothing to do.

*--sort* self|total, *--limit* _N_
	Order the rows of a table or tree, and keep only _N_ of them.

*--lines*
	Add source files, line numbers and inlined calls.

*--interpreter-frames*
	Also show the native frames that only run Python, Java or JavaScript, such as the interpreter's loop.

*--symbols* _DIR_
	Look for debug files in this directory too.

# ENVIRONMENT

*PERFPIN_ROOT*
	The directory in which monitors are pinned, unless *--root* is given. The default is /run/perfpin.

*PERFPIN_CACHE*
	The directory of the symbol cache, unless *--cache* is given. The default is /var/cache/perfpin.

*PERFPIN_HOST_ROOT*
	Where *sync* and the agent find the node's root directory, for the names of containers. The default is /.

*PERFPIN_SOCKET*
	The default of *--socket* for the commands that read. It can name the socket for tenants.

*OTEL_EXPORTER_OTLP_ENDPOINT*, *OTEL_RESOURCE_ATTRIBUTES*
	With OpenTelemetry's other variables for an OTLP exporter, the defaults of *push*.

*DEBUGINFOD_URLS*
	The servers to ask for debug files. If it is not set, perfpin asks none.

# EXIT STATUS

The status is 0 on success, 1 on failure, or 2 for wrong usage. *record* exits with the status of the
command that it ran.

# SEE ALSO

*perfpin.conf*(5), *perfpin-tenants*(5), *libperfpin*(3), and the manual in /usr/share/doc/perfpin.
