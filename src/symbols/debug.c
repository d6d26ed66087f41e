// SPDX-License-Identifier: MIT
#include "symbols/debug.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "base/files.h"
#include "base/log.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

#define LOAD(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct attempt {
	const struct image *image;
	int root;
	struct elf_file *ret;
};

static bool has_checksum(int fd, __u32 expected)
{
	unsigned char buffer[64 * KIB];
	__u32 crc = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, buffer, sizeof(buffer), at)) > 0; at += size)
		crc = crc32(crc, buffer, size);
	return crc == expected;
}

static bool has_more_than_the_binary(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section(file, ".symtab", &header) || elf_section(file, ".debug_info", &header);
}

static bool take_if_it_matches(const struct attempt *attempt, int fd)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	const struct image *image = attempt->image;

	if (elf_file_open(fd, &file) || !has_more_than_the_binary(&file) ||
	    (*image->build_id ? !streq(file.image.build_id, image->build_id) :
				!*image->link || !has_checksum(file.fd, image->link_crc)))
		return false;
	*attempt->ret = TAKE(file, NO_ELF_FILE);
	return true;
}

PRINTF(2) static bool try_path(const struct attempt *attempt, const char *format, ...)
{
	struct open_how how = { O_PATH | O_CLOEXEC,
				.resolve = attempt->root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT };
	AUTO(close_fd) int handle = -1;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	if ((size_t)vsnprintf(path, sizeof(path), format, args) < sizeof(path))
		handle = how.resolve ?
				 (int)syscall(SYS_openat2, attempt->root, path, &how, sizeof(how)) :
				 open(path, (int)how.flags);
	va_end(args);
	return handle >= 0 && take_if_it_matches(attempt, reopen_regular(handle));
}

static bool try_build_id(const struct attempt *attempt, const char *directory)
{
	const char *id = attempt->image->build_id;

	return strlen(id) > 2 &&
	       try_path(attempt, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

/* The places that gdb looks in. */
static bool try_system(const struct attempt *attempt, const char *path)
{
	const char *link = attempt->image->link, *slash = strrchr(path, '/');
	int length = slash ? (int)(slash - path) : 0;

	return try_build_id(attempt, SYSTEM_DIRECTORY) ||
	       (*link && (try_path(attempt, "%.*s/%s", length, path, link) ||
			  try_path(attempt, "%.*s/.debug/%s", length, path, link) ||
			  try_path(attempt, SYSTEM_DIRECTORY "%.*s/%s", length, path, link)));
}

/* A tree of build ids, a copy of the root, or a heap of unstripped files. */
static bool try_directory(const struct attempt *attempt, const char *directory, const char *path)
{
	const char *name = strrchr(path, '/') ?: "";

	return try_build_id(attempt, directory) ||
	       try_path(attempt, "%s/%s", directory, attempt->image->link) ||
	       try_path(attempt, "%s%s.debug", directory, name) ||
	       try_path(attempt, "%s%s", directory, name) ||
	       try_path(attempt, "%s%s", directory, path);
}

bool debuginfod_is_wanted(void)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

/* Loaded on demand, since it brings curl and TLS with it. */
static bool try_debuginfod(const struct attempt *attempt)
{
	static debuginfod_client *client;
	static void *library;
	static bool tried;

	if (!TAKE(tried, true)) {
		library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
		client = library ? LOAD(library, debuginfod_begin)() : NULL;
		if (!client)
			log_warning("DEBUGINFOD_URLS is set, but libdebuginfod1 is not installed");
	}
	return client &&
	       take_if_it_matches(attempt,
				  LOAD(library,
				       debuginfod_find_debuginfo)(client,
								  (const unsigned char *)
									  attempt->image->build_id,
								  0, NULL));
}

int debug_open(const struct debug_search *search, const struct image *image, struct elf_file *ret)
{
	const struct attempt here = { image, AT_FDCWD, ret }, there = { image, search->root, ret };

	if (!*image->build_id && !*image->link)
		return -ENOENT;
	for (size_t i = 0; i < search->directories.count; i++)
		if (try_directory(&here, search->directories.words[i], search->path))
			return 0;
	if (try_system(&here, search->path) ||
	    (search->root >= 0 && try_system(&there, search->path)))
		return 0;
	return search->may_download && *image->build_id && debuginfod_is_wanted() &&
			       try_debuginfod(&here) ?
		       0 :
		       -ENOENT;
}
