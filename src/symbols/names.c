// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include "base/host.h"
#include "base/log.h"
#include "elf/functions.h"
#include "reader/reader.h"
#include "reader/symbols.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "symbols/kernel.h"
#include "symbols/symtab_file.h"

/* A file can reach the cache late, so a reader that has only the cache looks again this often. */
#define RETRY_NS NSEC_PER_SEC

/* names_trim() acts once there are this many files or processes, and after this long at most. */
#define MAX_RECENT 128
#define TRIM_NS	   (60 * NSEC_PER_SEC)

/* Symbol tables are slow to read again, so they are dropped only beyond these limits. */
#define MAX_KEPT_TABLES	 256
#define MAX_KEPT_SYMBOLS 2000000

struct binary {
	struct symtab symtab;
	struct lines *lines;
	bool lines_tried;
	bool is_not_elf;
	bool awaits_build_id; /* it could not be read, and the sampler has not seen its header yet */
	__u64 retry_ns;	      /* when to read its symbols again, or FOREVER */
};

/* The sampled file, and the root directory of the process that it was found through. */
struct opened_file {
	int fd;
	int root;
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
	jit_set_clear(&names->jits);
	dict_clear(&names->snapshot_jit_frames, NULL);
	problems_clear(&names->problems);
	*names = (struct names){ .reader = names->reader, .symbol_options = names->symbol_options };
}

bool names_trim(struct names *names)
{
	const __u64 now_ns = monotonic_ns();
	const bool is_due = now_ns >= names->trim_due_ns;

	if (is_due || names->jits.recent.count >= MAX_RECENT)
		jit_set_trim(&names->jits);
	if (!is_due && reader_file_count(names->reader) < MAX_RECENT)
		return false;
	if (is_due) {
		if (names->binaries.count > MAX_KEPT_TABLES || names->symbols > MAX_KEPT_SYMBOLS ||
		    names->kernel_error)
			names_clear(names);
		names->trim_due_ns = now_ns + TRIM_NS;
	}
	perfpin_reader_forget_files(names->reader);
	return true;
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

/* A live monitor runs on this kernel, so every process has the same vDSO as this one. */
static const char *find_in_vdso(struct names *names, __u64 offset)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;

	if (!TAKE(names->vdso_tried, true) && !elf_file_open_vdso(&file)) {
		elf_add_functions(&file, &names->vdso);
		symtab_sort(&names->vdso);
	}
	return symtab_find(&names->vdso, offset);
}

static void close_opened_file(struct opened_file *opened)
{
	close_fd(&opened->fd);
	close_fd(&opened->root);
}

/* entry may be NULL. */
static void open_sampled_file(const struct perfpin_file *file, const struct perfpin_entry *entry,
			      struct opened_file *ret)
{
	struct binary_search search = { .file = file };

	if (entry) {
		search.pid = entry->pid;
		search.start_ns = entry->process_start_ns;
		search.cgroup = entry->cgroup;
	}
	ret->fd = binary_locate(&search, &ret->root);
}

static struct debug_search search_for(const struct names *names, const struct perfpin_file *file,
				      const struct opened_file *opened)
{
	return (struct debug_search){
		.path = file->path,
		.root = opened->root,
		.directories = names->symbol_options.directories,
		.may_download = true,
		.wants_copy = opened->fd < 0,
	};
}

static int read_from_snapshot(const struct snapshot *snapshot, const struct perfpin_file *file,
			      struct symtab *ret)
{
	const struct snapshot_unnamed *unnamed =
		SECTION(snapshot, UNNAMED, struct snapshot_unnamed);
	const size_t index = file - snapshot->files;

	ret->image = SECTION(snapshot, IMAGES, struct image)[index];
	for (__u32 i = 0; i < COUNT_OF(snapshot, UNNAMED); i++)
		if (unnamed[i].file == index &&
		    symtab_add_unnamed(ret, unnamed[i].start, unnamed[i].size))
			return -ENOMEM;
	symtab_sort(ret);
	return 0;
}

static int read_functions(const struct names *names, const struct perfpin_file *file,
			  const struct perfpin_entry *entry, struct symtab *ret)
{
	AUTO(close_opened_file) struct opened_file opened = { .fd = -1, .root = -1 };
	const struct snapshot *snapshot = reader_snapshot(names->reader);
	const bool has_places_to_look =
		names->symbol_options.directories.count || debuginfod_is_wanted();
	struct debug_search search;
	int err = 0;

	if (snapshot) {
		err = read_from_snapshot(snapshot, file, ret);
		/* Unless asked to look, a report of a snapshot is the same on every machine. */
		if (err || !has_places_to_look)
			return err;
	} else {
		err = table_read(perfpin_reader_symbols(names->reader, file),
				 file_key(&file->id).text, ret);
		/* If the file is out of reach, the header that the sampler read leads to a copy. */
		if (err && file_image(file))
			ret->image = *file_image(file);
		if (names->symbol_options.cache_only)
			return err;
	}
	if (err || (has_places_to_look && !ret->image.has_symtab))
		open_sampled_file(file, entry, &opened);
	if (err)
		err = binary_read_functions(opened.fd < 0 ? opened.fd : dup(opened.fd), &file->id,
					    ret);
	if (err)
		close_fd(&opened.fd);
	search = search_for(names, file, &opened);
	search.wants_copy &= !ret->count;
	/* Builds that differ only in the names of static functions can have the same build id. */
	search.path_has_changed = err == -ESTALE || opened.fd == -ESTALE;
	if (debug_add_functions(&search, opened.fd, ret))
		return -ENOMEM;
	return ret->count ? 0 : err;
}

static void read_binary(struct names *names, const struct perfpin_file *file,
			const struct perfpin_entry *entry, struct binary *binary)
{
	int err = read_functions(names, file, entry, &binary->symtab);

	names->symbols += binary->symtab.count;
	binary->is_not_elf = err == -ENOEXEC ||
			     (!err && !binary->symtab.count && !binary->symtab.image.code[0].size);
	if (err && !binary->is_not_elf && !binary->retry_ns)
		problems_note(&names->problems, PROBLEM_UNREADABLE, file->path, err);
	binary->awaits_build_id = err && !file->build_id;
	binary->retry_ns =
		err && names->symbol_options.cache_only ? monotonic_ns() + RETRY_NS : FOREVER;
}

/* Returns NULL for anonymous code, or when out of memory. entry may be NULL. */
static struct binary *binary_of(struct names *names, const struct perfpin_file *file,
				const struct perfpin_entry *entry)
{
	/* The key has no pointer, so that the table outlives perfpin_reader_forget_files(). */
	const struct {
		struct perfpin_file_id id;
		__u64 path_hash;
	} key = { .id = file->id, .path_hash = hash_bytes(0, file->path, strlen(file->path)) };
	struct binary *binary;

	if (is_anon(file))
		return NULL;
	binary = dict_get(&names->binaries, &key, sizeof(key), sizeof(*binary), NULL);
	if (binary && binary->awaits_build_id && file->build_id) {
		binary->lines_tried = binary->lines;
		read_binary(names, file, entry, binary);
	} else if (binary && binary->retry_ns != FOREVER && binary->retry_ns <= monotonic_ns()) {
		read_binary(names, file, entry, binary);
	}
	return binary;
}

static void read_lines(struct names *names, const struct perfpin_file *file,
		       const struct perfpin_entry *entry, struct binary *binary)
{
	AUTO(close_opened_file) struct opened_file opened = { .fd = -1, .root = -1 };
	enum symbol_problem problem = PROBLEM_LINES_STRIPPED;
	struct debug_search search;
	int err;

	open_sampled_file(file, entry, &opened);
	search = search_for(names, file, &opened);
	err = debug_open_lines(&search, opened.fd, &binary->symtab.image, &binary->lines);
	if (err == -ENOLINK)
		problem = PROBLEM_LINES_NO_ALT_FILE;
	else if (opened.fd < 0 && err == -ENOENT)
		problem = PROBLEM_LINES_UNREADABLE;
	if (err && !names->symbol_options.lines_are_optional)
		problems_note(&names->problems, problem, file->path, err);
}

void names_load_file(struct names *names, const struct perfpin_file *file,
		     const struct perfpin_entry *entry)
{
	struct binary *binary = binary_of(names, file, entry);

	if (!names->symbol_options.lines)
		return;
	if (is_anon(file) && !names->symbol_options.lines_are_optional)
		problems_note(&names->problems, PROBLEM_LINES_JIT, file->path, 0);
	/* A kernel module has no path. */
	else if (binary && *file->path == '/' && !TAKE(binary->lines_tried, true))
		read_lines(names, file, entry, binary);
}

const char *names_find(struct names *names, const struct perfpin_frame *frame)
{
	if (frame->symbol)
		return frame->symbol;
	if (frame->file) {
		const struct binary *binary = binary_of(names, frame->file, NULL);

		return binary ? symtab_find(&binary->symtab, frame->offset) : NULL;
	}
	if (reader_snapshot(names->reader))
		return NULL;
	if (frame->kind == PERFPIN_FRAME_KERNEL)
		return find_in_kernel(names, frame->offset);
	return frame->kind == PERFPIN_FRAME_VDSO ? find_in_vdso(names, frame->offset) : NULL;
}

/* Returns whether some other row of the snapshot has a name for this JIT frame. */
static bool is_named_elsewhere(struct names *names, const struct snapshot *snapshot,
			       const struct perfpin_frame *frame)
{
	const struct snapshot_frame *stored = SECTION(snapshot, FRAMES, struct snapshot_frame);
	const __u64 key[] = { frame->file - snapshot->files, frame->offset };
	struct dict *frames = &names->snapshot_jit_frames;
	bool *is_named;

	for (__u32 left = frames->count ? 0 : COUNT_OF(snapshot, FRAMES); left; left--, stored++) {
		if (stored->kind != PERFPIN_FRAME_ANON || !stored->symbol)
			continue;
		is_named = dict_get(frames, (__u64[]){ stored->file, stored->offset }, sizeof(key),
				    sizeof(bool), NULL);
		if (is_named)
			*is_named = true;
	}
	is_named = dict_get(frames, key, sizeof(key), sizeof(bool), NULL);
	return is_named && *is_named;
}

static const char *find_at(const struct jit_process *process, __u64 address, __u64 time_ns)
{
	return jit_process_find(process, address,
				(struct time_range){ .earliest_ns = time_ns,
						     .latest_ns = time_ns });
}

/* A window's entry does not say when in the window its samples were taken. */
static const char *find_in_window(struct names *names, const struct jit_process *process,
				  __u64 address, __u64 start_ns)
{
	struct time_range window = { .latest_ns = start_ns + reader_window_ns(names->reader) - 1 };
	const char *name;

	if (!names->monitor_started_ns)
		names->monitor_started_ns = perfpin_reader_meta(names->reader)->started_ns;
	window.earliest_ns = MAX(start_ns, names->monitor_started_ns);
	name = jit_process_find(process, address, window);
	if (!name && !names->needs_single_samples)
		names->needs_single_samples = find_at(process, address, window.earliest_ns) ||
					      find_at(process, address, window.latest_ns);
	return name;
}

const char *names_find_jit(struct names *names, const struct perfpin_entry *entry,
			   const struct perfpin_frame *frame)
{
	const struct snapshot *snapshot = reader_snapshot(names->reader);
	const struct jit_request request = {
		.reader = names->reader,
		.entry = entry,
		.is_anonymous = frame->kind == PERFPIN_FRAME_ANON,
		.cache_only = names->symbol_options.cache_only,
	};
	const struct jit_process *process;
	const struct binary *binary;

	if (snapshot && request.is_anonymous && !entry->tid)
		names->needs_single_samples |= is_named_elsewhere(names, snapshot, frame);
	process = !snapshot && frame->file ? jit_set_get(&names->jits, &request) : NULL;
	if (!process)
		return NULL;
	for_each_row(source, process->sources)
		if (source->log.has_dropped)
			problems_note(&names->problems, PROBLEM_JIT_TOO_LARGE, "", 0);
	if (request.is_anonymous)
		return entry->tid ? find_at(process, frame->offset, entry->time_ns) :
				    find_in_window(names, process, frame->offset, entry->time_ns);
	/* A library can be loaded where JIT code once was, so of ELF files only the program counts.
	 */
	binary = process->mapping_count ? binary_of(names, frame->file, entry) : NULL;
	return binary ? jit_process_find_in_file(process, frame, !binary->is_not_elf) : NULL;
}

size_t names_find_places(struct names *names, const struct perfpin_frame *frame,
			 struct source_place places[static MAX_INLINE_DEPTH])
{
	const struct binary *binary = names->symbol_options.lines && frame->file ?
					      binary_of(names, frame->file, NULL) :
					      NULL;
	__u64 address;

	if (!binary || !binary->lines ||
	    !image_address(&binary->symtab.image, frame->offset, &address))
		return 0;
	return lines_find(binary->lines, address, places);
}

const struct code_range *names_find_unnamed(struct names *names, const struct perfpin_frame *frame)
{
	const struct binary *binary = frame->file ? binary_of(names, frame->file, NULL) : NULL;

	return binary ? symtab_find_unnamed(&binary->symtab, frame->offset) : NULL;
}

struct image names_image(struct names *names, const struct perfpin_file *file)
{
	const struct binary *binary = binary_of(names, file, NULL);

	return binary ? binary->symtab.image : (struct image){};
}

bool is_exception_entry(const char *symbol)
{
	return symbol && (after_prefix(symbol, "asm_") ||
			  (after_prefix(symbol, "el1h_64_") && !strstr(symbol, "_handler")));
}

void names_warn(const struct names *names)
{
	if (names->kernel_error)
		log_warning("kernel frames have no names: cannot read the cached symbols (%s); ask the owner to run 'perfpin sync'",
			    strerror(-names->kernel_error));
	problems_warn(&names->problems);
}
