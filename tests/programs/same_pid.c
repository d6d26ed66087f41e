// SPDX-License-Identifier: MIT
/* same_pid MS PROGRAM...: runs each PROGRAM MS in turn under one pid, which it prints. */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "program.h"

int main(int argc, char **argv)
{
	pid_t pid = 0;

	for (int i = 2; i < argc; i++) {
		struct clone_args args = { .exit_signal = SIGCHLD };

		if (pid) {
			args.set_tid = (uintptr_t)&pid;
			args.set_tid_size = 1;
		}
		pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
		if (pid == 0)
			execl(argv[i], argv[i], argv[1], NULL);
		if (pid <= 0 || waitpid(pid, NULL, 0) != pid)
			err(1, "%s", argv[i]);
	}
	printf("%d\n", pid);
	return 0;
}
