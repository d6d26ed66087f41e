// SPDX-License-Identifier: MIT
/*
 * Looks at pinned maps the way another program could, without libperfpin.
 *
 *   pins write PIN      tries every way to write; prints how many were refused
 *   pins scan PIN       prints the number of words that are not 0, and that are kernel addresses
 *   pins forge PIN ABI  pins the meta map of a monitor of that ABI version
 *   pins list           prints the kind, id and name of each program and map in the kernel
 *   pins guard CGROUP   takes that cgroup's egress hook for itself, as a firewall might
 */
#include <stdio.h>
#include <string.h>

#include <bpf/bpf.h>
#include <perfpin/abi.h>

#include "program.h"

static size_t open_map(const char *path, int *fd, struct bpf_map_info *info)
{
	__u32 size = sizeof(*info);

	*fd = bpf_obj_get(path);
	if (*fd < 0 || bpf_obj_get_info_by_fd(*fd, info, &size))
		err(1, "%s", path);
	return (size_t)info->value_size * info->max_entries;
}

static int try_writes(const char *path)
{
	static char value[65536];
	struct bpf_map_info info = {};
	__u32 key = 0, one = 1;
	int fd, refused = 0;
	size_t size = open_map(path, &fd, &info);
	void *view = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	FILE *memory = fopen("/proc/self/mem", "r+e");

	if (view == MAP_FAILED || !memory)
		err(1, "%s", path);
	refused += bpf_map_update_elem(fd, &key, value, BPF_ANY) != 0;
	refused += bpf_map_update_batch(fd, &key, value, &one, NULL) != 0;
	refused += bpf_map_delete_elem(fd, &key) != 0;
	refused += write(fd, value, 8) < 0;
	refused += mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED;
	refused += mprotect(view, size, PROT_READ | PROT_WRITE) != 0;
	refused += pwrite(fileno(memory), value, 8, (off_t)(uintptr_t)view) < 0;
	printf("%d of 7\n", refused);
	return 0;
}

/* A file's generation and build id are random, so one in 256 looks like a kernel address. */
static void clear_random_fields(struct perfpin_block *block)
{
	char *const end = (char *)(block + 1);

	for (char *at = (char *)(&block->header + 1); at < end;) {
		struct perfpin_file_record *file = (void *)at;
		char *elf_info;

		if (file->header.type == PERFPIN_RECORD_END || !file->header.size ||
		    file->header.size > end - at)
			return;
		at += file->header.size;
		if (file->header.type != PERFPIN_RECORD_FILE)
			continue;
		file->id.generation = 0;
		elf_info = file->path + strnlen(file->path, at - file->path) / 8 * 8 + 8;
		if (at - elf_info >= PERFPIN_MAX_BUILD_ID_SIZE)
			memset(elf_info, 0, PERFPIN_MAX_BUILD_ID_SIZE);
	}
}

static int scan(const char *path)
{
	struct bpf_map_info info = {};
	size_t used = 0, kernel = 0;
	int fd;
	size_t size = open_map(path, &fd, &info);
	const void *view = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	__u64 *words = malloc(size);

	if (view == MAP_FAILED || !words)
		err(1, "%s", path);
	memcpy(words, view, size);
	for (size_t i = 0; strstr(info.name, "profile") && i < size / PERFPIN_BLOCK_SIZE; i++)
		clear_random_fields((struct perfpin_block *)words + i);
	for (size_t i = 0; i < size / sizeof(*words); i++) {
		used += words[i] != 0;
		kernel += words[i] >> 56 == 0xff;
	}
	printf("%zu %zu\n", used, kernel);
	free(words);
	return 0;
}

static int forge(const char *path, __u32 abi)
{
	const __u64 value[2] = { PERFPIN_MAGIC, abi };
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "meta", 4, sizeof(value), 1, &opts);
	__u32 key = 0;

	if (fd < 0 || bpf_map_update_elem(fd, &key, value, BPF_ANY) || bpf_obj_pin(fd, path))
		err(1, "%s", path);
	return 0;
}

static int guard(const char *directory)
{
	const struct bpf_insn allow[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 },
					  { .code = BPF_JMP | BPF_EXIT } };
	int fd = bpf_prog_load(BPF_PROG_TYPE_CGROUP_SKB, "guard", "MIT", allow, 2, NULL);

	if (bpf_prog_attach(fd, open(directory, O_RDONLY), BPF_CGROUP_INET_EGRESS, 0))
		err(1, "%s", directory);
	return 0;
}

static int list(void)
{
	for (__u32 id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
		struct bpf_prog_info info = {};
		int fd = bpf_prog_get_fd_by_id(id);

		if (bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }) == 0)
			printf("program %u %s\n", id, info.name);
		close(fd);
	}
	for (__u32 id = 0; bpf_map_get_next_id(id, &id) == 0;) {
		struct bpf_map_info info = {};
		int fd = bpf_map_get_fd_by_id(id);

		if (bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }) == 0)
			printf("map %u %s\n", id, info.name);
		close(fd);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "list") == 0)
		return list();
	if (argc == 3 && strcmp(argv[1], "write") == 0)
		return try_writes(argv[2]);
	if (argc == 3 && strcmp(argv[1], "scan") == 0)
		return scan(argv[2]);
	if (argc == 3 && strcmp(argv[1], "guard") == 0)
		return guard(argv[2]);
	if (argc == 4 && strcmp(argv[1], "forge") == 0)
		return forge(argv[2], number_argument(argc, argv, 3));
	errx(2, "see the top of pins.c");
}
