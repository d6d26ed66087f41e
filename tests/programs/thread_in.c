// SPDX-License-Identifier: MIT
/*
 * thread_in FILE COUNT: starts a thread that joins a threaded cgroup by FILE, its cgroup.threads.
 * At the first line on stdin, that thread causes COUNT page faults in touch().
 */
#include <pthread.h>
#include <stdio.h>

#include "program.h"

static NAMED void touch(struct fresh_pages *pages, long count)
{
	while (count--)
		fault_once(pages);
}

static NAMED void *worker(void *context)
{
	char **argv = context;
	struct fresh_pages pages = fresh_pages();
	int threads = open(argv[1], O_WRONLY);

	page_in_code();
	if (write(threads, "0", 1) != 1)
		err(1, "cannot join %s", argv[1]);
	getchar();
	touch(&pages, strtol(argv[2], NULL, 10));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3 || pthread_create(&thread, NULL, worker, argv))
		errx(2, "usage: thread_in FILE COUNT");
	return pthread_join(thread, NULL);
}
