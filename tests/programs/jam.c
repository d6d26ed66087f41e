// SPDX-License-Identifier: MIT
/*
 * jam FILE: maps the file, and stops itself. Once continued, it reads the mapping through
 * /proc/self/mem, which holds mmap_lock until the file answers. The thread "mapper" needs that lock.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "program.h"

static void *keep_mapping(void *unused)
{
	prctl(PR_SET_NAME, "mapper");
	for (;;) {
		usleep(10000);
		munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const int memory = open("/proc/self/mem", O_RDONLY);
	pthread_t thread;
	char *mapping, byte;

	if (argc != 2)
		errx(2, "give a file");
	mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
	if (mapping == MAP_FAILED || pthread_create(&thread, NULL, keep_mapping, NULL))
		err(1, "cannot prepare");
	raise(SIGSTOP);
	return pread(memory, &byte, 1, (off_t)mapping) != 1;
}
