// SPDX-License-Identifier: MIT
/*
 * jit [FILE]: a JIT with a page of code, which is anonymous or mapped from FILE. The page has a
 * function in each slot of 64 bytes. It prints the page's address, then obeys lines of input and
 * answers each with an empty line:
 *
 *   run SLOT COUNT      takes that many page faults in the slot's function
 *   load SLOT NAME      announces the function in jit-PID.dump
 *   move SLOT NEW_SLOT  announces there that it has moved
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SLOT_SIZE 64
#define CODE_SIZE 4096

/* A function with a frame, which writes a byte to its argument. */
#ifdef __x86_64__
static const uint8_t function[] = { 0x55, 0x48, 0x89, 0xe5, 0xc6, 0x07, 0x00, 0x5d, 0xc3 };
#else
static const uint32_t function[] = { 0xa9bf7bfd, 0x910003fd, 0x3900001f, 0xa8c17bfd, 0xd65f03c0 };
#endif

static char *map_code(const char *path)
{
	char page[CODE_SIZE] = "", *code;
	int fd = path ? open(path, O_CREAT | O_RDWR, 0644) : -1;

	for (size_t at = 0; at < CODE_SIZE; at += SLOT_SIZE)
		memcpy(page + at, function, sizeof(function));
	/* The code is not at offset 0, so that an offset cannot pass for a place in the mapping. */
	if (path && pwrite(fd, page, CODE_SIZE, 65536) != CODE_SIZE)
		err(1, "%s", path);
	code = path ? mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_POPULATE, fd,
			   65536) :
		      mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(1, "mmap");
	if (!path)
		memcpy(code, page, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	return code;
}

__attribute__((noinline)) static void run(char *code, unsigned long count)
{
	while (count--) {
		char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		((void (*)(char *))code)(page);
		munmap(page, 1);
	}
}

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[32];
	FILE *dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+e");
	if (!dump ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "%s", path);
	fwrite(header, sizeof(header), 1, dump);
	return dump;
}

/* fields follow the pid and the tid. A record with a name also has a copy of the code. */
static void announce(uint32_t id, const uint64_t *fields, size_t size, const char *name)
{
	const size_t rest = name ? strlen(name) + 1 + SLOT_SIZE : 0;
	static FILE *dump;
	struct timespec now;

	dump = dump ?: open_dump();
	clock_gettime(CLOCK_MONOTONIC, &now);
	fwrite((uint32_t[]){ id, 24 + size + rest }, 4, 2, dump);
	fwrite(&(uint64_t){ now.tv_sec * 1000000000ULL + now.tv_nsec }, 8, 1, dump);
	fwrite((uint32_t[]){ getpid(), getpid() }, 4, 2, dump);
	fwrite(fields, size, 1, dump);
	if (name) {
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite((void *)fields[0], SLOT_SIZE, 1, dump);
	}
	fflush(dump);
}

int main(int argc, char **argv)
{
	char *code = map_code(argc > 1 ? argv[1] : NULL), line[256];

	setlinebuf(stdout);
	printf("%lx\n", (unsigned long)code);
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = strchrnul(line, ' ');
		const uint64_t slot = (uintptr_t)code + SLOT_SIZE * strtoul(rest, &rest, 10);
		const uint64_t number = strtoul(rest, NULL, 10);
		const uint64_t new_slot = (uintptr_t)code + SLOT_SIZE * number;

		*strchrnul(rest, '\n') = '\0';
		if (*line == 'r')
			run((char *)slot, number);
		else if (*line == 'l')
			announce(0, (uint64_t[]){ slot, slot, SLOT_SIZE, 0 }, 32, rest + 1);
		else
			announce(1, (uint64_t[]){ new_slot, slot, new_slot, SLOT_SIZE, 0 }, 40,
				 NULL);
		puts("");
	}
	return 0;
}
