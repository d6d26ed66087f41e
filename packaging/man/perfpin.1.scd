perfpin(1)

# NAME

perfpin - profiles that keep recording in the kernel, with no process alive

# SYNOPSIS

*perfpin* _COMMAND_ [_NAME_] [_FLAGS_]++
*perfpin* _COMMAND_ *--help*++
*perfpin --version*

# DESCRIPTION

One privileged command starts a _monitor_ and exits. The kernel goes on sampling, unwinding and
counting in a fixed amount of memory, and members of the monitor's readers group read the result with
no privilege. _NAME_ defaults to *default*.

Durations read 500ms, 30s or 15m; sizes 64M; times RFC 3339, 14:05:30 or -5m. A cgroup is given as
in /proc/PID/cgroup, and can be a glob.

# COMMANDS OF THE OWNER

All but *stop* need CAP_BPF and CAP_PERFMON, or root.

*record* [_SETTINGS_] [_OUTPUT_] {*--* _COMMAND_... | *--pid* _PID_ | *--cgroup* _PATH_} [*--duration* _D_]
	Profile something once, and leave nothing running.

*start* [_NAME_] [_SETTINGS_] [*--config* _FILE_]
	Start a monitor. *perfpin.conf*(5) describes the settings; each key is also a flag.

*upgrade* [_NAME_] [_SETTINGS_] [*--config* _FILE_]
	Replace its programs or settings, and keep its history.

*sync* [_NAME_ | *--all*]
	Reopen dead events, load unwind tables, and keep symbols for readers.

*stop* [_NAME_]
	End it, and free its memory.

*agent* [*--socket* _PATH_] [*--archive* _DIR_] [*--archive-size* _SIZE_] [*--archive-age* _D_] [*--snapshot-on* oom,exit]
	Stay resident: sync at once, hand monitors to readers in containers, and keep snapshots.

# COMMANDS THAT READ

These take *--socket* _PATH_ to read through the agent. All but *list*, *top* and *snapshot* take
*-i*, *--input* _SNAPSHOT_ to read a file or an archive.

*list* [*--json*]
	List the monitors.

*status* [_NAME_] [*--json*] [*--check*]
	Show health and reach. With *--check*, exit with 1 if it is unhealthy.

*report* [_NAME_] [_SELECTORS_] [_OUTPUT_] [*--base* _SNAPSHOT_]
	Write a profile, or its change since a snapshot.

*tail* [_NAME_] [_SELECTORS_] [*-f*|*--follow*] [*--json*] [*--lines*]
	Show single samples in order of time.

*stat* [_NAME_] [*--depth* _N_] [*--interval* _D_ [*--count* _N_]] [*-f* text|json|prometheus] [*--json*]
	Show each cgroup's CPU time, counters and traffic.

*top* [_NAME_] [*--interval* _D_]
	Watch the cgroups, and look into their functions and their past.

*snapshot* [_NAME_] [_SELECTORS_] *-o* _FILE_
	Save a monitor's data and symbols.

*serve* [_NAME_] [*--listen* _ADDRESS_:_PORT_] [*--max-series* _N_]
	Offer /metrics, /debug/pprof/profile, /healthz and a web view, by default on 127.0.0.1:9477, to
	whoever can connect. An address beyond loopback needs *--token-file* _FILE_ or *--allow-anyone*.
	*--tls-cert* _FILE_ and *--tls-key* _FILE_ turn on HTTPS. *--allow-host* _NAME_ adds a name that
	URLs may use.

# OTHER COMMANDS

*events* [_PATTERN_] [*--json*]
	List this host's events, and what each can do.

*doctor* [*--json*]
	Say what works on this host, and how to mend the rest.

# SELECTORS

*--last* _D_, *--from* _TIME_, *--to* _TIME_
	The time; by default all that is retained.

*--cgroup* _PATH_, *--unit* _UNIT_, *--container* _ID_, *--pod* _UID_
	Cgroups, with those below them. *stat* and *top* take these too.

*--pid* _PID_, *--comm* _NAME_, *-e*, *--event* _EVENT_
	A process, threads of one name, one of the monitor's events.

# OUTPUT

*-f*, *--format* text|folded|svg|timeline|pprof|speedscope|json
	By default the suffix of the file decides.

*-o*, *--output* _FILE_
	Instead of standard output.

*--group-by* _KEYS_
	Any of comm,pid,cpu,cgroup,unit,container,pod.

*--lines*, *--symbols* _DIR_
	Add files, lines and inlined calls; look for debug files there too.

# ENVIRONMENT

*PERFPIN_ROOT*
	Where monitors are, unless *--root* is given. Default /run/perfpin.

*PERFPIN_CACHE*
	Where symbols are, unless *--cache* is given. Default /var/cache/perfpin.

*PERFPIN_SOCKET*
	The default of *--socket* for reading.

*DEBUGINFOD_URLS*
	Servers to ask for debug files. Without it, none is asked.

# EXIT STATUS

0, 1 for a failure, or 2 for wrong usage. *record* gives its command's.

# EXAMPLE

```
sudo perfpin start --cgroup /system.slice/nginx.service --readers adm
perfpin report --last 5m -o nginx.svg
```

# SEE ALSO

*perfpin.conf*(5), *libperfpin*(3), and the manual in /usr/share/doc/perfpin.
