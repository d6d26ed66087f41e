// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include <sys/stat.h>

#include "base/host.h"
#include "base/log.h"
#include "elf/functions.h"
#include "reader/reader.h"
#include "reader/symbols.h"
#include "symbols/binary.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/symtab_file.h"

struct binary {
	struct symtab symtab;
	struct lines *lines;
	bool lines_tried;
	__u64 again_ns; /* when to look at its source again, or FOREVER */
	struct version {
		ino_t inode;
		off_t size;
		struct timespec mtime;
	} version; /* of a perf map */
};

static void release_binary(void *value)
{
	struct binary *binary = value;

	symtab_clear(&binary->symtab);
	if (binary->lines)
		lines_close(binary->lines);
}

void names_clear(struct names *names)
{
	dict_clear(&names->binaries, release_binary);
	symtab_clear(&names->kernel);
	symtab_clear(&names->vdso);
	*names = (struct names){ names->reader, names->symbol_options };
}

static const char *find_in_kernel(struct names *names, __u64 offset)
{
	struct perfpin_reader *reader = names->reader;

	if (!names->kernel_tried) {
		int err = table_read(perfpin_reader_symbols(reader, NULL),
				     perfpin_reader_meta(reader)->boot_id, &names->kernel);

		if (err && kernel_read_functions(&names->kernel))
			names->kernel_error = err;
		names->kernel_tried = true;
	}
	return symtab_find(&names->kernel, offset);
}

/* A monitor's kernel is ours, so its vDSO is too. */
static const char *find_in_vdso(struct names *names, __u64 offset)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;

	if (!TAKE(names->vdso_tried, true) && !elf_file_open_vdso(&file)) {
		elf_add_functions(&file, &names->vdso);
		symtab_sort(&names->vdso);
	}
	return symtab_find(&names->vdso, offset);
}

static struct debug_search search_for(const struct names *names, const struct perfpin_file *file)
{
	return (struct debug_search){ file->path, -1, names->symbol_options.directories,
				      .may_download = true };
}

/* The process's own map is the fresher. */
static void read_jit(struct names *names, const struct perfpin_file *file, struct binary *binary)
{
	AUTO(close_fd) int fd = names->symbol_options.cache_only ? -ENOENT : jit_open(file);
	struct symtab fresh = { .is_log = true };
	const bool is_copy = fd < 0;
	struct version version;
	struct stat status;

	if (is_copy)
		fd = perfpin_reader_symbols(names->reader, file);
	if (fstat(fd, &status))
		return;
	version = (struct version){ status.st_ino, status.st_size, status.st_mtim };
	if (memcmp(&version, &binary->version, sizeof(version)) == 0 ||
	    (is_copy ? table_read(TAKE_FD(fd), file_key(&file->id).text, &fresh) :
		       jit_read_functions(TAKE_FD(fd), &fresh)))
		return;
	names->symbols += fresh.count - binary->symtab.count;
	symtab_clear(&binary->symtab);
	binary->symtab = fresh;
	binary->version = version;
}

static struct image image_in_snapshot(const struct snapshot *snapshot,
				      const struct perfpin_file *file)
{
	struct image image = SECTION(snapshot, IMAGES, struct image)[file - snapshot->files];

	TERMINATE(image.build_id);
	image.build_id[strspn(image.build_id, "0123456789abcdef")] = '\0';
	TERMINATE(image.link);
	*strchrnul(image.link, '/') = '\0';
	return image;
}

static int read_functions(const struct names *names, const struct perfpin_file *file,
			  struct symtab *ret)
{
	const struct debug_search search = search_for(names, file);
	int err;

	/* Only if asked, or the answer would depend on the machine. */
	if (reader_snapshot(names->reader)) {
		ret->image = image_in_snapshot(reader_snapshot(names->reader), file);
		return search.directories.count || debuginfod_is_wanted() ?
			       binary_add_debug_functions(&search, ret) :
			       0;
	}
	err = table_read(perfpin_reader_symbols(names->reader, file), file_key(&file->id).text,
			 ret);
	if (names->symbol_options.cache_only)
		return err;
	if (err)
		err = binary_read_functions(binary_open(file->path, &file->id), &file->id, ret);
	return err ?: binary_add_debug_functions(&search, ret);
}

/* Returns whether another look could find more. */
static bool read_binary(struct names *names, const struct perfpin_file *file, struct binary *binary)
{
	int err;

	if (is_anon(file)) {
		if (!reader_snapshot(names->reader))
			read_jit(names, file, binary);
		return !reader_snapshot(names->reader);
	}
	err = read_functions(names, file, &binary->symtab);
	names->symbols += binary->symtab.count;
	if (err && !binary->again_ns && !names->unreadable++) {
		names->first_unreadable = file;
		names->first_error = err;
	}
	return err && names->symbol_options.cache_only;
}

static struct binary *binary_of(struct names *names, const struct perfpin_file *file)
{
	/* With the id, since another file can get the address of one whose reader has been closed. */
	const struct {
		const struct perfpin_file *file;
		struct perfpin_file_id id;
	} key = { file, file->id };
	struct binary *binary =
		dict_get(&names->binaries, &key, sizeof(key), sizeof(*binary), NULL);

	if (binary && binary->again_ns != FOREVER && binary->again_ns <= monotonic_ns())
		binary->again_ns = read_binary(names, file, binary) ?
					   monotonic_ns() + NAMES_REREAD_NS :
					   FOREVER;
	return binary;
}

static const char *find_in_binary(struct names *names, const struct perfpin_frame *frame)
{
	const struct binary *binary = binary_of(names, frame->file);

	return binary ? symtab_find(&binary->symtab, frame->offset) : NULL;
}

const char *names_find(struct names *names, const struct perfpin_frame *frame)
{
	if (frame->symbol || frame->file)
		return frame->symbol ?: find_in_binary(names, frame);
	if (reader_snapshot(names->reader))
		return NULL;
	if (frame->kind == PERFPIN_FRAME_KERNEL)
		return find_in_kernel(names, frame->offset);
	return frame->kind == PERFPIN_FRAME_VDSO ? find_in_vdso(names, frame->offset) : NULL;
}

/* A file that has been copied, as with a snapshot to another machine, is known by its build id. */
static int open_binary(const struct perfpin_file *file, const struct image *image,
		       struct elf_file *ret)
{
	if (!elf_file_open(binary_open(file->path, &file->id), ret))
		return 0;
	if (*image->build_id && !elf_file_open(open_regular(file->path), ret) &&
	    streq(ret->image.build_id, image->build_id))
		return 0;
	elf_file_close(ret);
	return -ENOENT;
}

size_t names_find_places(struct names *names, const struct perfpin_frame *frame,
			 struct source_place places[static MAX_INLINE_DEPTH])
{
	struct binary *binary = names->symbol_options.lines && frame->kind == PERFPIN_FRAME_FILE ?
					binary_of(names, frame->file) :
					NULL;
	__u64 address;

	if (!binary || !image_address(&binary->symtab.image, frame->offset, &address))
		return 0;
	if (!TAKE(binary->lines_tried, true)) {
		const struct debug_search search = search_for(names, frame->file);
		struct elf_file file = NO_ELF_FILE;

		if ((open_binary(frame->file, &binary->symtab.image, &file) ||
		     lines_open(&file, &binary->lines)) &&
		    !debug_open(&search, &binary->symtab.image, &file))
			lines_open(&file, &binary->lines);
		names->with_lines += binary->lines != NULL;
	}
	return binary->lines ? lines_find(binary->lines, address, places) : 0;
}

struct image names_image(struct names *names, const struct perfpin_file *file)
{
	const struct binary *binary = binary_of(names, file);

	return binary ? binary->symtab.image : (struct image){};
}

bool is_exception_entry(const char *symbol)
{
	return symbol && (after_prefix(symbol, "asm_") ||
			  (after_prefix(symbol, "el1h_64_") && !strstr(symbol, "_handler")));
}

void names_warn(const struct names *names)
{
	int err = names->first_error;

	if (names->kernel_error)
		log_warning("kernel frames have no names: cannot read the cached symbols (%s); ask the owner to run 'perfpin sync'",
			    strerror(-names->kernel_error));
	if (names->symbol_options.lines && names->binaries.count && !names->with_lines)
		log_warning(
			"no sampled file has line numbers; install its debug package, or give --symbols DIR");
	if (names->unreadable)
		log_warning("frames in %u file%s stay file+0xoffset: cannot read %s (%s); 'perfpin sync' keeps the names of what is running",
			    names->unreadable, names->unreadable == 1 ? "" : "s",
			    names->first_unreadable->path,
			    err == -ESTALE ? "it has changed since it was sampled" :
					     strerror(-err));
}
