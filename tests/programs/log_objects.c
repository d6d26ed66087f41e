// SPDX-License-Identifier: MIT
/*
 * A library for LD_PRELOAD. It appends "program ID" or "map ID" to the file $BPF_OBJECT_LOG for
 * each one that the process creates, so that a test can tell its own from the rest of the host's.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long sysno, ...);

static void log_object(const char *kind, int fd)
{
	/* The information on a map begins in the same way, with the type and the id. */
	struct bpf_prog_info info = {};
	union bpf_attr request = { .info = { .bpf_fd = fd,
					     .info_len = sizeof(info.type) + sizeof(info.id),
					     .info = (uintptr_t)&info } };
	const char *path = getenv("BPF_OBJECT_LOG");
	int log = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

	if (log < 0)
		return;
	if (real_syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request.info)) == 0)
		dprintf(log, "%s %u\n", kind, info.id);
	close(log);
}

/* libc has no bpf(), so libbpf and perfpin both come through here. */
__attribute__((visibility("default"))) long syscall(long sysno, ...)
{
	long args[6], result;
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	if (!real_syscall)
		real_syscall = dlsym(RTLD_NEXT, "syscall");
	result = real_syscall(sysno, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (sysno == SYS_bpf && result >= 0 && (int)args[0] == BPF_PROG_LOAD)
		log_object("program", (int)result);
	if (sysno == SYS_bpf && result >= 0 && (int)args[0] == BPF_MAP_CREATE)
		log_object("map", (int)result);
	return result;
}
