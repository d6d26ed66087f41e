// SPDX-License-Identifier: MIT
/*
 * service [OPTION...]: prints its pid, and then a line after each SIGUSR1 that it has handled. Each
 * request takes ten page faults in serve() > handle() > library_call() > touch(), and first changes
 * the address space, so that the sampler looks its mappings up again.
 *
 *   anonymous, shared, huge   move the program's code onto such pages
 *   library                   move the library's code onto anonymous pages
 *   fork                      handle each request in a new child
 *   thread                    serve in a second thread, and end the main one
 *
 * With -DLIBRARY this file is the library. -Dtouch=NAME renames that function.
 */
#define KEEP __attribute__((noinline))

void library_call(void (*function)(volatile char *), volatile char *page);

#ifdef LIBRARY

KEEP void library_call(void (*function)(volatile char *), volatile char *page)
{
	function(page);
}

#else

#include <err.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAULTS	       10
#define HUGE_PAGE_SIZE (2UL << 20)

struct move {
	const char *name; /* a part of the object's name, or "" for the program */
	int flags;
};

static sigset_t requests;
static bool forks;

static KEEP void touch(volatile char *page)
{
	*page = 1;
}

static KEEP void handle(void)
{
	const size_t page_size = getpagesize();
	char *pages = mmap(NULL, FAULTS * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < FAULTS; i++)
		library_call(touch, pages + i * page_size);
	munmap(pages, FAULTS * page_size);
}

static KEEP void *serve(void *unused)
{
	int signal;

	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (!sigwait(&requests, &signal)) {
		if (!forks || !fork()) {
			handle();
			if (forks)
				_exit(0);
		}
		wait(NULL);
		dprintf(STDOUT_FILENO, "done\n");
	}
	return NULL;
}

static int move_code(struct dl_phdr_info *object, size_t unused, void *context)
{
	const struct move *move = context;
	const size_t page_size = move->flags & MAP_HUGETLB ? HUGE_PAGE_SIZE : getpagesize();
	const ElfW(Phdr) *segment = object->dlpi_phdr;
	size_t start, used, size;
	void *copy;

	if (!strstr(object->dlpi_name, move->name))
		return 0;
	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	start = (object->dlpi_addr + segment->p_vaddr) & -page_size;
	used = object->dlpi_addr + segment->p_vaddr + segment->p_memsz - start;
	size = (used + page_size - 1) & -page_size;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | move->flags, -1, 0);
	if (copy == MAP_FAILED)
		err(1, "mmap");
	memcpy(copy, (void *)start, used);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
		err(1, "cannot move the code");
	return 1;
}

static void move(const char *name, int flags)
{
	dl_iterate_phdr(move_code, &(struct move){ .name = name, .flags = flags });
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sigaddset(&requests, SIGUSR1);
	sigprocmask(SIG_BLOCK, &requests, NULL);
	for (char **option = argv + 1; *option; option++) {
		if (!strcmp(*option, "anonymous"))
			move("", MAP_PRIVATE);
		else if (!strcmp(*option, "shared"))
			move("", MAP_SHARED);
		else if (!strcmp(*option, "huge"))
			move("", MAP_PRIVATE | MAP_HUGETLB);
		else if (!strcmp(*option, "library"))
			move("libservice", MAP_PRIVATE);
		else if (!strcmp(*option, "fork"))
			forks = true;
		else if (!strcmp(*option, "thread") && !pthread_create(&thread, NULL, serve, NULL))
			pthread_exit(NULL);
		else
			errx(2, "cannot do '%s'", *option);
	}
	serve(NULL);
	return 1;
}

#endif
