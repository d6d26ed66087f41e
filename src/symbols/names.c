// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include "base/host.h"
#include "base/search.h"
#include "reader/reader.h"
#include "reader/symbols.h"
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

static const struct host_files *files_of(const struct names *names)
{
	return names->symbol_options.cache_only ? NULL : host_files;
}

static void release_binary(void *value)
{
	struct binary *binary = value;

	symtab_clear(&binary->symtab);
	if (binary->lines)
		host_files->close_lines(binary->lines);
}

void names_clear(struct names *names)
{
	dict_clear(&names->binaries, release_binary);
	free(names->snapshot_binaries);
	symtab_clear(&names->kernel);
	symtab_clear(&names->vdso);
	jit_set_clear(&names->jits);
	dict_clear(&names->snapshot_jit_frames, NULL);
	problems_clear(&names->problems);
	*names = (struct names){ .reader = names->reader, .symbol_options = names->symbol_options };
}

bool names_trim_tables(struct names *names)
{
	const __u64 now_ns = monotonic_ns();
	const bool is_time = now_ns >= names->trim_due_ns;

	if (is_time || names->jits.recent.count >= MAX_RECENT)
		jit_set_trim(&names->jits);
	if (!is_time)
		return false;
	if (names->binaries.count > MAX_KEPT_TABLES || names->symbols > MAX_KEPT_SYMBOLS ||
	    names->kernel_error)
		names_clear(names);
	names->trim_due_ns = now_ns + TRIM_NS;
	return true;
}

bool names_trim(struct names *names)
{
	if (!names_trim_tables(names) && reader_file_count(names->reader) < MAX_RECENT)
		return false;
	perfpin_reader_forget_files(names->reader);
	return true;
}

static bool is_due(__u64 retry_ns)
{
	return retry_ns != FOREVER && retry_ns <= monotonic_ns();
}

static __u64 next_retry(const struct names *names, int err)
{
	return err && !files_of(names) ? monotonic_ns() + RETRY_NS : FOREVER;
}

static const char *find_in_kernel(struct names *names, __u64 offset)
{
	struct perfpin_reader *reader = names->reader;

	if (is_due(names->kernel_retry_ns)) {
		int err = table_read(perfpin_reader_symbols(reader, NULL),
				     perfpin_reader_meta(reader)->boot_id, &names->kernel);

		names->kernel_error = err && kernel_read_functions(&names->kernel) ? err : 0;
		names->kernel_retry_ns = next_retry(names, names->kernel_error);
	}
	return symtab_find(&names->kernel, offset);
}

static int read_cached_vdso(struct perfpin_reader *reader, struct symtab *ret)
{
	const struct perfpin_file file = { .id = vdso_file_id(perfpin_reader_meta(reader)->boot_id),
					   .path = "[vdso]" };

	return table_read(perfpin_reader_symbols(reader, &file), file_key(&file.id).text, ret);
}

static const char *find_in_vdso(struct names *names, __u64 offset)
{
	/* The vDSO comes from the kernel, so even a privileged process may parse it. */
	if (is_due(names->vdso_retry_ns))
		names->vdso_retry_ns =
			next_retry(names, host_files ?
						  host_files->read_vdso(&names->vdso) :
						  read_cached_vdso(names->reader, &names->vdso));
	return symtab_find(&names->vdso, offset);
}

static int read_from_snapshot(const struct snapshot *snapshot, const struct perfpin_file *file,
			      struct symtab *ret)
{
	const struct snapshot_unnamed *unnamed =
		SECTION(snapshot, UNNAMED, struct snapshot_unnamed);
	const size_t index = file - snapshot->files, count = COUNT_OF(snapshot, UNNAMED);

	ret->image = SECTION(snapshot, IMAGES, struct image)[index];
	for (size_t i = index ? count_up_to(unnamed, count, file, index - 1) : 0;
	     i < count && unnamed[i].file == index; i++)
		if (symtab_add_unnamed(ret, unnamed[i].start, unnamed[i].size))
			return -ENOMEM;
	return 0;
}

static int read_functions(const struct names *names, const struct perfpin_file *file,
			  const struct perfpin_entry *entry, struct symtab *ret)
{
	const struct snapshot *snapshot = reader_snapshot(names->reader);
	int err;

	if (snapshot) {
		err = read_from_snapshot(snapshot, file, ret);
		if (err)
			return err;
	} else {
		err = table_read(perfpin_reader_symbols(names->reader, file),
				 file_key(&file->id).text, ret);
		/* If the file is out of reach, the header that the sampler read leads to a copy. */
		if (err && file_image(file))
			ret->image = *file_image(file);
	}
	return files_of(names) ? host_files->add_functions(names, file, entry, err, ret) : err;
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
	binary->retry_ns = next_retry(names, err);
}

static struct binary *look_up_binary(struct names *names, const struct perfpin_file *file,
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
	} else if (binary && is_due(binary->retry_ns)) {
		read_binary(names, file, entry, binary);
	}
	return binary;
}

/* Returns NULL for anonymous code, or when out of memory. entry may be NULL. */
static struct binary *binary_of(struct names *names, const struct perfpin_file *file,
				const struct perfpin_entry *entry)
{
	const struct snapshot *snapshot = reader_snapshot(names->reader);
	struct binary **known;

	/* A caller of the library may give an entry with the wrong reader. */
	if (snapshot && (size_t)(file - snapshot->files) >= COUNT_OF(snapshot, FILES))
		return NULL;
	if (snapshot && !names->snapshot_binaries)
		names->snapshot_binaries = calloc(COUNT_OF(snapshot, FILES), sizeof(void *));
	if (!snapshot || !names->snapshot_binaries)
		return look_up_binary(names, file, entry);
	known = &names->snapshot_binaries[file - snapshot->files];
	if (!*known)
		*known = look_up_binary(names, file, entry);
	return *known;
}

void names_load_file(struct names *names, const struct perfpin_file *file,
		     const struct perfpin_entry *entry)
{
	struct binary *binary = binary_of(names, file, entry);

	if (!names->symbol_options.lines || !host_files)
		return;
	if (is_anon(file) && !names->symbol_options.lines_are_optional)
		problems_note(&names->problems, PROBLEM_LINES_JIT, file->path, 0);
	/* A kernel module has no path. */
	else if (binary && *file->path == '/' && !TAKE(binary->lines_tried, true))
		host_files->open_lines(names, file, entry, &binary->symtab.image, &binary->lines);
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

/* A reader that has only the copy of a JIT's names cannot look for newer ones. */
static bool may_be_renamed(const struct names *names, const struct jit_process *process,
			   const struct perfpin_entry *entry)
{
	const __u64 span_ns = entry->tid ? 0 : reader_window_ns(names->reader) - 1;

	return names->symbol_options.needs_later_jit_copy &&
	       entry->time_ns + span_ns > jit_process_seen_ns(process);
}

const char *names_find_jit(struct names *names, const struct perfpin_entry *entry,
			   const struct perfpin_frame *frame)
{
	const struct snapshot *snapshot = reader_snapshot(names->reader);
	const struct jit_request request = {
		.reader = names->reader,
		.entry = entry,
		.is_anonymous = frame->kind == PERFPIN_FRAME_ANON,
		.files = files_of(names),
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
	if (request.is_anonymous && may_be_renamed(names, process, entry))
		return NULL;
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
	return host_files->find_lines(binary->lines, address, places);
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

char *names_demangle(const struct names *names, const char *symbol)
{
	const char *plt = strstr(symbol, "@plt") ?: "";
	AUTO(free_ptr) char *bare = strndup(symbol, strlen(symbol) - strlen(plt));
	AUTO(free_ptr) char *demangled = NULL;
	char *name;

	if (!bare)
		return NULL;
	if (names->symbol_options.demangle)
		demangled = names->symbol_options.demangle(bare);
	else if (host_files)
		demangled = host_files->demangle(bare);
	return asprintf(&name, "%s%s", demangled ?: bare, plt) >= 0 ? name : NULL;
}

bool is_exception_entry(const char *symbol)
{
	return symbol && (after_prefix(symbol, "asm_") ||
			  (after_prefix(symbol, "el1h_64_") && !strstr(symbol, "_handler")));
}
