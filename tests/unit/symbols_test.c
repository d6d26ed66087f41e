// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/maps.h"
#include "elf/functions.h"
#include "elf/unwind.h"
#include "symbols/cache.h"
#include "symbols/symtab_file.h"
#include "unit.h"

TEST(an_offset_between_symbols_has_no_name)
{
	AUTO(symtab_clear) struct symtab symtab = {};

	symtab_add(&symtab, "later", 400, 10, 0);
	symtab_add(&symtab, "outer", 100, 100, 0);
	symtab_add(&symtab, "inner", 120, 10, 0);
	symtab_sort(&symtab);
	assert_null(symtab_find(&symtab, 99));
	assert_string_equal(symtab_find(&symtab, 100), "outer");
	assert_string_equal(symtab_find(&symtab, 129), "inner");
	assert_string_equal(symtab_find(&symtab, 130), "outer");
	assert_null(symtab_find(&symtab, 200));
	assert_null(symtab_find(&symtab, 410));
}

TEST(the_public_alias_wins)
{
	AUTO(symtab_clear) struct symtab symtab = {};

	symtab_add(&symtab, "__libc_malloc", 0, 8, 1);
	symtab_add(&symtab, "local", 0, 8, 0);
	symtab_add(&symtab, "malloc", 0, 8, 1);
	symtab_sort(&symtab);
	assert_string_equal(symtab_find(&symtab, 4), "malloc");
}

/* Returns the file offset of an address, according to /proc/self/maps. */
static __u64 offset_of(uintptr_t address)
{
	AUTO(close_file) FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX], *rest;

	while (fgets(line, sizeof(line), maps)) {
		__u64 start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (address >= start && address < end)
			return address - start + strtoull(rest + 6, NULL, 16);
	}
	return 0;
}

static int read_everything(int fd, struct symtab *symtab)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(rows_release) struct rows rows = { .file = &file };
	int err = elf_file_open(dup(fd), &file);

	if (err)
		return err;
	err = elf_add_functions(&file, symtab);
	if (err)
		return err;
	symtab_sort(symtab);
	return rows_read(&rows);
}

TEST(this_program_names_its_own_functions)
{
	AUTO(close_fd) int fd = open("/proc/self/exe", O_RDONLY);
	AUTO(symtab_clear) struct symtab symtab = {};

	assert_int_equal(read_everything(fd, &symtab), 0);
	assert_string_equal(symtab_find(&symtab, offset_of((uintptr_t)symtab_sort)), "symtab_sort");
}

TEST(a_damaged_elf_file_is_survived)
{
	AUTO(close_fd) int self = open("/proc/self/exe", O_RDONLY);
	AUTO(close_fd) int copy = memfd_create("copy", 0);
	size_t size = lseek(self, 0, SEEK_END), parsed = 0;
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, self, 0);
	__u64 seed = 5;

	for (int attempt = 0; attempt < 60; attempt++) {
		AUTO(symtab_clear) struct symtab symtab = {};
		int err;

		assert_int_equal(pwrite(copy, bytes, size, 0), size);
		/* The headers are at the two ends. */
		for (int i = 0; i < 8; i++) {
			__u64 junk = next_random(&seed), at = next_random(&seed) % 2048;

			assert_int_equal(pwrite(copy, &junk, 2, i % 2 ? at : size - 2 - at), 2);
		}
		if (attempt % 4 == 0)
			assert_int_equal(ftruncate(copy, next_random(&seed) % size), 0);
		err = read_everything(copy, &symtab);
		assert_true(!err || err == -ENOEXEC);
		parsed += symtab.count > 0;
	}
	assert_true(parsed > 0);
	munmap(bytes, size);
}

TEST(cached_kernel_symbols_hold_for_one_boot)
{
	AUTO(symtab_clear) struct symtab saved = {}, loaded = {};
	char directory[] = "/tmp/perfpin-unit.XXXXXX";
	__u64 size = 0;

	assert_non_null(mkdtemp(directory));
	symtab_add(&saved, "add", 0x10, 0x20, 0);
	symtab_add(&saved, "schedule", 0x30, 0x100, 0);
	symtab_sort(&saved);
	assert_int_equal(cache_save(directory, KERNEL_SYMBOLS, "boot", &saved), 0);

	assert_int_equal(table_read(cache_open(directory, KERNEL_SYMBOLS), "boot-2", &loaded),
			 -ESTALE);
	assert_int_equal(table_read(cache_open(directory, KERNEL_SYMBOLS), "boot", &loaded), 0);
	assert_string_equal(symtab_find(&loaded, 0x2f), "add");
	assert_string_equal(symtab_find(&loaded, 0x30), "schedule");
	assert_int_equal(table_read_size(cache_open(directory, KERNEL_SYMBOLS), "boot", &size), 0);
	assert_int_equal(size, 0x130);
	assert_int_equal(remove_tree(directory), 0);
}

TEST(a_cached_function_is_found_without_its_padding)
{
	AUTO(symtab_clear) struct symtab saved = {};
	char directory[] = "/tmp/perfpin-unit.XXXXXX";
	struct code_range found = {};

	assert_non_null(mkdtemp(directory));
	symtab_add(&saved, "schedule_tail", 0, 0x20, 0);
	symtab_add(&saved, "schedule", 0x20, 0x10, 0);
	symtab_add(&saved, "schedule", 0x30, 0x100, 0);
	symtab_add(&saved, "io_schedule", 0x130, 0x40, 0);
	symtab_sort(&saved);
	assert_int_equal(cache_save(directory, KERNEL_SYMBOLS, "boot", &saved), 0);

	assert_int_equal(table_find_function(cache_open(directory, KERNEL_SYMBOLS), "boot",
					     "schedule", &found),
			 0);
	assert_true(found.start == 0x30 && found.end == 0x130);
	assert_int_equal(table_find_function(cache_open(directory, KERNEL_SYMBOLS), "boot", "sched",
					     &found),
			 -ENOENT);
	assert_int_equal(table_find_function(cache_open(directory, KERNEL_SYMBOLS), "boot-2",
					     "schedule", &found),
			 -ESTALE);
	assert_int_equal(remove_tree(directory), 0);
}

TEST(no_path_in_proc_maps_passes_for_another_mapping)
{
	static const char head[] = "3000-4000 r-xp 00000000 08:01 13 /";
	AUTO(close_file) FILE *maps = tmpfile();
	struct maps_entry entry;

	fputs("1000-2000 r-xp 0001f000 08:01 12      /a b (deleted)\n"
	      "2000-3000 rw-p 00000000 00:00 0 \n",
	      maps);
	/* What looks like a line begins just where the buffer ends. */
	fprintf(maps, "%s%0*d5000-6000 r-xp 0 08:01 14 /forged\n", head,
		(int)(sizeof(entry.line) - sizeof(head)), 0);
	fputs("7000-8000 r-xp 00000000 00:00 0       [anon:a/b]\n", maps);
	rewind(maps);

	assert_true(maps_read(maps, &entry) && entry.is_code);
	assert_true(entry.start == 0x1000 && entry.end == 0x2000 && entry.offset == 0x1f000);
	assert_string_equal(entry.identity, "08:01 12");
	assert_string_equal(entry.name, "/a b (deleted)");
	assert_true(maps_read(maps, &entry) && !entry.is_code);
	assert_string_equal(entry.name, "");
	assert_true(maps_read(maps, &entry) && entry.start == 0x3000);
	assert_true(maps_read(maps, &entry));
	assert_string_equal(entry.name, "[anon:a/b]");
	assert_false(maps_read(maps, &entry));
}

RUN_TESTS()
