// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include "base/log.h"
#include "reader/reader.h"
#include "symbols/binary.h"
#include "symbols/kernel.h"
#include "symbols/table.h"

static void release_symtab(void *symtab)
{
	symtab_clear(symtab);
}

void names_clear(struct names *names)
{
	dict_clear(&names->binaries, release_symtab);
	symtab_clear(&names->kernel);
	*names = (struct names){ names->reader, names->cache_only };
}

static const char *find_in_kernel(struct names *names, __u64 offset)
{
	struct perfpin_reader *reader = names->reader;

	if (!names->kernel_tried) {
		int err = table_read(perfpin_reader_symbols(reader, NULL), reader->meta.boot_id,
				     &names->kernel);

		if (err && kernel_read_functions(&names->kernel))
			names->kernel_error = err;
		names->kernel_tried = true;
	}
	return symtab_find(&names->kernel, offset);
}

static int read_functions(const struct names *names, const struct perfpin_file *file,
			  struct symtab *ret)
{
	int err = table_read(perfpin_reader_symbols(names->reader, file), file_key(&file->id).text,
			     ret);
	AUTO(close_fd) int fd = -1;

	if (!err || names->cache_only)
		return err;
	fd = binary_open(file->path, &file->id);
	return fd < 0 ? fd : binary_read_functions(fd, &file->id, ret);
}

static const char *find_in_binary(struct names *names, const struct perfpin_frame *frame)
{
	bool created;
	struct symtab *symtab =
		dict_get(&names->binaries, &frame->file, sizeof(const struct perfpin_file *),
			 sizeof(*symtab), &created);
	int err = symtab && created ? read_functions(names, frame->file, symtab) : 0;

	if (err && !names->unreadable++) {
		names->first_unreadable = frame->file;
		names->first_error = err;
	}
	return symtab ? symtab_find(symtab, frame->offset) : NULL;
}

const char *names_find(struct names *names, const struct perfpin_frame *frame)
{
	if (names->reader->snapshot)
		return frame->symbol;
	if (frame->kind == PERFPIN_FRAME_KERNEL)
		return find_in_kernel(names, frame->offset);
	return frame->kind == PERFPIN_FRAME_FILE ? find_in_binary(names, frame) : NULL;
}

/*
 * What comes after an exception's entry was interrupted, not making a call. Stored less one, its
 * first instruction would fall into its neighbour. A snapshot has this put right already.
 */
void names_adjust(const struct names *names, const char *inner_symbol, struct perfpin_frame *frame)
{
	if (frame->kind == PERFPIN_FRAME_KERNEL && inner_symbol && !names->reader->snapshot &&
	    (after_prefix(inner_symbol, "asm_") ||
	     (after_prefix(inner_symbol, "el1h_64_") && !strstr(inner_symbol, "_handler"))))
		frame->offset++;
}

void names_warn(const struct names *names)
{
	int err = names->first_error;

	if (names->kernel_error)
		log_warning("kernel frames have no names: cannot read the cached symbols (%s); ask the owner to run 'perfpin sync'",
			    strerror(-names->kernel_error));
	if (names->unreadable)
		log_warning("frames in %u file%s stay file+0xoffset: cannot read %s (%s); 'perfpin sync' keeps the names of what is running",
			    names->unreadable, names->unreadable == 1 ? "" : "s",
			    names->first_unreadable->path,
			    err == -ESTALE ? "it has changed since it was sampled" :
					     strerror(-err));
}
