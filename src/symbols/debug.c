// SPDX-License-Identifier: MIT
#include "symbols/debug.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/files.h"
#include "base/guarded_open.h"
#include "base/log.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

#define LOAD(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct lookup {
	const struct debug_search *search;
	const struct image *image;
	debug_visit_fn *visit;
	void *context;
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

/*
 * Some builds give every version the same build id. A file of another version shows by the size of
 * its code, whose segment ends with a section unless the linker padded it.
 */
static bool has_code_of(const struct elf_file *file, const struct image *image)
{
	const __u64 end = image->code[0].address + image->code[0].size;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_vaddr + segment.p_memsz == end)
			return true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    header.sh_addr + header.sh_size == end)
			return true;
	return false;
}

/* Closes fd, which may be a negative errno instead. */
static bool try_file(const struct lookup *lookup, int fd)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	const struct image *image = lookup->image;

	if (elf_file_open(fd, &file))
		return false;
	if (*image->build_id ? !streq(file.image.build_id, image->build_id) :
			       !has_checksum(file.fd, image->link_crc))
		return false;
	if (image->code[0].size && !has_code_of(&file, image))
		return false;
	return lookup->visit(&file, lookup->context);
}

/* Unless root is AT_FDCWD, absolute paths and symbolic links resolve inside that directory. */
PRINTF(3) static bool try_path(const struct lookup *lookup, int root, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	/* A path that ends in a slash has been made from a debug link that the file lacks. */
	return length > 0 && length < PATH_MAX && path[length - 1] != '/' &&
	       try_file(lookup, guarded_open(root, path));
}

static bool try_build_id(const struct lookup *lookup, int root, const char *directory)
{
	const char *id = lookup->image->build_id;

	return strlen(id) > 2 &&
	       try_path(lookup, root, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

/* Looks in the places that gdb looks in. */
static bool try_root(const struct lookup *lookup, int root)
{
	const char *link = lookup->image->link, *path = lookup->search->path;
	const int length = (int)(basename(path) - path);

	if (try_build_id(lookup, root, SYSTEM_DIRECTORY))
		return true;
	if (*path != '/')
		return false;
	if (*link && (try_path(lookup, root, "%.*s%s", length, path, link) ||
		      try_path(lookup, root, "%.*s.debug/%s", length, path, link) ||
		      try_path(lookup, root, SYSTEM_DIRECTORY "%.*s%s", length, path, link)))
		return true;
	return lookup->search->wants_copy && !lookup->search->path_has_changed &&
	       try_path(lookup, root, "%s", path);
}

/* The directory can be a copy of /usr/lib/debug, a heap of files, or a copy of the root. */
static bool try_directory(const struct lookup *lookup, const char *directory)
{
	const char *link = lookup->image->link, *path = lookup->search->path;
	const char *name = basename(path), *below = after_prefix(path, SYSTEM_DIRECTORY) ?: path;
	AUTO(close_fd) int root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root >= 0 &&
	       (try_build_id(lookup, AT_FDCWD, directory) ||
		try_path(lookup, AT_FDCWD, "%s/%.*s%s", directory, (int)(name - path), path,
			 link) ||
		try_path(lookup, AT_FDCWD, "%s/%s", directory, link) ||
		try_path(lookup, AT_FDCWD, "%s/%s.debug", directory, name) ||
		try_path(lookup, AT_FDCWD, "%s/%s", directory, name) ||
		try_path(lookup, AT_FDCWD, "%s/%s", directory, below) || try_root(lookup, root));
}

bool debuginfod_is_wanted(void)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

/* The library is loaded on demand, because it brings curl and TLS with it. */
static bool try_debuginfod(const struct lookup *lookup)
{
	const unsigned char *id = (const unsigned char *)lookup->image->build_id;
	static debuginfod_client *client;
	static void *library;
	static bool tried;

	if (!TAKE(tried, true)) {
		library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
		client = library ? LOAD(library, debuginfod_begin)() : NULL;
		if (!client)
			log_warning("DEBUGINFOD_URLS is set, but libdebuginfod1 is not installed");
	}
	if (!client)
		return false;
	if (try_file(lookup, LOAD(library, debuginfod_find_debuginfo)(client, id, 0, NULL)))
		return true;
	return lookup->search->wants_copy &&
	       try_file(lookup, LOAD(library, debuginfod_find_executable)(client, id, 0, NULL));
}

bool debug_each_file(const struct debug_search *search, const struct image *image,
		     debug_visit_fn *visit, void *context)
{
	const struct lookup lookup = {
		.search = search,
		.image = image,
		.visit = visit,
		.context = context,
	};

	if (!*image->build_id && !*image->link)
		return false;
	for (size_t i = 0; i < search->directories.count; i++)
		if (try_directory(&lookup, search->directories.words[i]))
			return true;
	if (try_root(&lookup, AT_FDCWD) || (search->root >= 0 && try_root(&lookup, search->root)))
		return true;
	return search->may_download && *image->build_id && debuginfod_is_wanted() &&
	       try_debuginfod(&lookup);
}
