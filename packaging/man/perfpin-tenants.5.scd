perfpin-tenants(5)

# NAME

perfpin-tenants - who may read which cgroups through the agent

# SYNOPSIS

*perfpin agent --tenants* /etc/perfpin/tenants.ini

# DESCRIPTION

With this file, the agent serves a second socket. A reader there gets snapshots of its own cgroups, and
never a monitor's maps, whatever its user id. This gives each Docker container its own data:

```
[tenant docker]
each = /system.slice/docker-*.scope
```

The syntax is that of *perfpin.conf*(5). The agent reads the file when it starts. Do not end its name in
.conf within /etc/perfpin, where such a file is a monitor's.

# KEYS FOR ALL TENANTS

These come before the first section.

*socket* = _PATH_
	Where to listen. The default is /run/perfpin-tenants/socket.

*monitor* = _NAME_
	A monitor that tenants may read. Repeat it for more. The default is *default*.

*max-bursts* = _N_
	How many bursts may run on the host at once, from 0 to 64. The default is 2.

# KEYS OF A TENANT

Each section *[tenant]* or *[tenant* _NAME_*]* grants some cgroups, with those below them. A reader gets
what all the sections that apply to it grant. The first four keys can be repeated.

*user* = _USER_, *group* = _GROUP_
	The section applies to this user, or to the members of this group, as the host knows them. With
	neither key, it applies to anyone.

*cgroup* = _PATH_ | *self*
	Grants a path or a glob, for which the section needs a user or a group. *self* grants the cgroup
	that the reader runs in, unless that is the root.

*each* = _GLOB_
	Makes each cgroup that matches a tenant. A reader that runs in or below one gets that one. A
	section cannot have both this key and *cgroup*. Such a reader gets nothing from the sections that
	grant a path, since a container's root can take any user or group id.

*burst-frequency* = _HZ_
	Allows bursts of up to this many samples a second. By default there are none.

*burst-duration* = _DURATION_
	The longest burst, of up to 5m. The default is 30s.

# SEE ALSO

*perfpin*(1), *perfpin.conf*(5), and tenants.md in the documentation, which lists what a tenant can
and cannot learn.
