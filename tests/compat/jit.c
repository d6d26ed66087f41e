// SPDX-License-Identifier: MIT
/*
 * jit COUNT: causes COUNT page faults in code that has no file, and that its perf map names
 * "generated". Then it prints "done", and waits to be killed.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char __start_template[], __stop_template[];

/* This refers to nothing outside itself, so a copy of it runs at any address. */
static __attribute__((section("template"), used)) void touch(volatile char *pages, long size,
							     long step)
{
	for (long i = 0; i < size; i += step)
		pages[i] = 1;
}

static char *allocate(size_t size, int protection)
{
	char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

int main(int argc, char **argv)
{
	const size_t code_size = (size_t)__stop_template - (size_t)__start_template;
	char *code = allocate(code_size, PROT_READ | PROT_WRITE | PROT_EXEC), path[64];
	long size;
	FILE *map;

	if (argc != 2)
		errx(2, "usage: jit COUNT");
	size = strtol(argv[1], NULL, 10) * getpagesize();
	memcpy(code, __start_template, code_size);
	__builtin___clear_cache(code, code + code_size);

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map || fprintf(map, "%zx %zx generated\n", (size_t)code, code_size) < 0 || fclose(map))
		err(1, "cannot write %s", path);

	((typeof(touch) *)code)(allocate(size, PROT_READ | PROT_WRITE), size, getpagesize());
	puts("done");
	fflush(stdout);
	return pause();
}
