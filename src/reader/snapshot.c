// SPDX-License-Identifier: MIT
/* Unpacking a snapshot, and checking it once so that reading its rows needs no checks. */
#include "reader/snapshot.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "reader/private.h"

/* zlib cannot compress by more than this factor. */
#define MAX_DEFLATE_RATIO 1032

#define MAX_ALLOCATED_SECTION MIB

const __u32 section_element_sizes[SECTIONS] = {
	[SECTION_META] = sizeof(struct perfpin_meta),
	[SECTION_ONLINE] = sizeof(struct perfpin_cpus),
	[SECTION_BANKS] = sizeof(struct perfpin_bank),
	[SECTION_CENSUS] = sizeof(struct perfpin_census),
	[SECTION_CGROUPS] = sizeof(struct perfpin_cgroup_slot),
	[SECTION_STRINGS] = 1,
	[SECTION_CONTAINERS] = 1,
	[SECTION_FILES] = sizeof(struct snapshot_file),
	[SECTION_FRAMES] = sizeof(struct snapshot_frame),
	[SECTION_STACKS] = sizeof(__u32),
	[SECTION_PROCESSES] = sizeof(struct snapshot_process),
	[SECTION_COUNTS] = sizeof(struct snapshot_row),
	[SECTION_COUNT_TALLIES] = sizeof(struct perfpin_tally),
	[SECTION_SAMPLES] = sizeof(struct snapshot_row),
	[SECTION_SAMPLE_TALLIES] = sizeof(struct perfpin_tally),
	[SECTION_CURSOR] = 1,
	[SECTION_IMAGES] = sizeof(struct image),
	[SECTION_DEEP_STACKS] = sizeof(struct snapshot_deep_stack),
	[SECTION_OUTER_FRAMES] = sizeof(__u32),
	[SECTION_UNNAMED] = sizeof(struct snapshot_unnamed),
	[SECTION_WAITS] = 1,
	[SECTION_EXITS] = 1,
	[SECTION_MEMORY] = 1,
	[SECTION_DETAILS] = sizeof(__u64),
	[SECTION_THREADS] = sizeof(struct snapshot_row),
	[SECTION_RUNTIME_STACKS] = sizeof(struct snapshot_runtime_stack),
	[SECTION_RUNTIME_FRAMES] = sizeof(struct snapshot_runtime_frame),
	[SECTION_RUNTIME_FUNCTIONS] = sizeof(struct snapshot_runtime_function),
	[SECTION_CGROUP_STATS] = sizeof(struct perfpin_cgroup_stats),
	[SECTION_HISTORY_INFO] = sizeof(struct perfpin_history_info),
	[SECTION_HISTORY] = sizeof(__u64),
	[SECTION_END_OF_COUNTS] = 1,
	[SECTION_PROCESS_LABELS] = sizeof(struct snapshot_process_labels),
	[SECTION_LABELS] = sizeof(struct snapshot_label),
};

struct decompressor {
	FILE *file;
	z_stream stream;
	struct snapshot_header header;
	__u64 unread; /* of the packed bytes */
	__u32 crc;
	bool wants_only_counts;
	unsigned char input[16 * KIB];
};

DEFINE_RELEASE(free_snapshot, struct snapshot *, snapshot_free)

__u32 snapshot_header_crc(const struct snapshot_header *header)
{
	const size_t start = offsetof(struct snapshot_header, packed_size);

	return crc32(0, (const Bytef *)header + start, sizeof(*header) - start);
}

int snapshot_read_header(FILE *file, struct snapshot_header *ret)
{
	struct snapshot_header header = {};
	size_t size = fread(&header, 1, sizeof(header), file);
	struct stat status;

	if (ferror(file))
		return negative_errno();
	if (memcmp(header.magic, SNAPSHOT_MAGIC, MIN(size, sizeof(header.magic))) != 0)
		return -EMEDIUMTYPE;
	if (header.version > SNAPSHOT_VERSION)
		return -EPROTO;
	if (size < sizeof(header))
		return -ENODATA;
	if (!header.version || header.header_crc != snapshot_header_crc(&header))
		return -EBADMSG;
	if (header.unpacked_size > PERFPIN_MAX_SNAPSHOT_SIZE ||
	    header.packed_size > 2 * PERFPIN_MAX_SNAPSHOT_SIZE)
		return -EFBIG;
	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	    (__u64)status.st_size != sizeof(header) + header.packed_size)
		return (__u64)status.st_size < sizeof(header) + header.packed_size ? -ENODATA :
										     -EBADMSG;
	if (header.unpacked_size > header.packed_size * MAX_DEFLATE_RATIO ||
	    header.of.from_ns > header.of.to_ns || header.of.to_ns > INT64_MAX / 2 ||
	    !header.of.window_ns || header.of.window_ns > INT64_MAX / 2)
		return -EBADMSG;
	TERMINATE(header.of.boot_id);
	TERMINATE(header.of.name);
	TERMINATE(header.of.reason);
	TERMINATE(header.of.selectors);
	*ret = header;
	return 0;
}

static void decompressor_release(struct decompressor *decompressor)
{
	inflateEnd(&decompressor->stream);
	close_file(&decompressor->file);
}

static int refill(struct decompressor *decompressor)
{
	size_t size = MIN(decompressor->unread, sizeof(decompressor->input));

	if (fread(decompressor->input, 1, size, decompressor->file) != size)
		return ferror(decompressor->file) ? negative_errno() : -ENODATA;
	decompressor->unread -= size;
	decompressor->crc = crc32(decompressor->crc, decompressor->input, size);
	decompressor->stream.next_in = decompressor->input;
	decompressor->stream.avail_in = size;
	return 0;
}

static int unpack(struct decompressor *decompressor, void *to, size_t size)
{
	z_stream *stream = &decompressor->stream;

	stream->next_out = to;
	stream->avail_out = size;
	while (stream->avail_out) {
		int err = stream->avail_in ? 0 : refill(decompressor), result;

		if (err)
			return err;
		result = inflate(stream, Z_NO_FLUSH);
		if (result != Z_OK && (result != Z_STREAM_END || stream->avail_out))
			return result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
	}
	return 0;
}

/*
 * With mmap(), a false size costs no memory until its bytes really arrive. But for the small files
 * of an archive, the system calls and page faults would cost as much as unpacking them.
 */
static int allocate_section(const struct section_header *section, struct mapped_array *ret)
{
	const size_t size = section->count * section->element_size;
	const bool is_small = size <= MAX_ALLOCATED_SECTION;
	void *base = is_small ? malloc(size) :
				mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!base || base == MAP_FAILED)
		return -ENOMEM;
	*ret = (struct mapped_array){ .base = base,
				      .size = size,
				      .value_size = section->element_size,
				      .entries = section->count,
				      .is_allocated = is_small };
	return 0;
}

static int unpack_section(struct decompressor *decompressor, struct snapshot *snapshot)
{
	AUTO(array_unmap) struct mapped_array array = {};
	struct section_header section;
	int err = unpack(decompressor, &section, sizeof(section));
	bool is_known;

	if (err)
		return err;
	is_known = section.type < SECTIONS && section_element_sizes[section.type];
	if (!section.type || !section.element_size ||
	    decompressor->stream.total_out > decompressor->header.unpacked_size ||
	    section.count > (decompressor->header.unpacked_size - decompressor->stream.total_out) /
				    section.element_size ||
	    (is_known && (section.element_size != section_element_sizes[section.type] ||
			  snapshot->sections[section.type].base)))
		return -EBADMSG;
	if (section.type == SECTION_END_OF_COUNTS && decompressor->wants_only_counts)
		snapshot->has_only_counts = !snapshot_has_unnamed_jit_frame(snapshot);
	if (!section.count)
		return 0;
	err = allocate_section(&section, &array);
	if (!err)
		err = unpack(decompressor, array.base, array.size);
	if (!err && is_known)
		snapshot->sections[section.type] = TAKE(array, (struct mapped_array){});
	return err;
}

static int unpack_all(struct decompressor *decompressor, struct snapshot *snapshot)
{
	int err = snapshot_read_header(decompressor->file, &decompressor->header);

	if (!err && inflateInit(&decompressor->stream) != Z_OK)
		err = -ENOMEM;
	/* The header's CRC covers the packed bytes, so zlib's own checksum would add only time. */
	if (!err)
		inflateValidate(&decompressor->stream, false);
	decompressor->unread = decompressor->header.packed_size;
	while (!err && !snapshot->has_only_counts &&
	       decompressor->stream.total_out < decompressor->header.unpacked_size)
		err = unpack_section(decompressor, snapshot);
	while (!err && decompressor->unread)
		err = refill(decompressor);
	snapshot->of = decompressor->header.of;
	if (err)
		return err;
	return decompressor->crc == decompressor->header.packed_crc ? 0 : -EBADMSG;
}

static bool stack_is_valid(const struct snapshot *snapshot, __u32 at)
{
	const __u32 *words = SECTION(snapshot, STACKS, __u32);

	return at < COUNT_OF(snapshot, STACKS) && words[at] <= PERFPIN_MAX_DEPTH &&
	       words[at] < COUNT_OF(snapshot, STACKS) - at;
}

static bool deep_stacks_are_valid(const struct snapshot *snapshot)
{
	const struct snapshot_deep_stack *deep =
		SECTION(snapshot, DEEP_STACKS, struct snapshot_deep_stack);

	for (__u32 i = 0; i < COUNT_OF(snapshot, DEEP_STACKS); i++, deep++)
		if (deep->count > PERFPIN_MAX_USER_DEPTH - PERFPIN_MAX_DEPTH ||
		    (__u64)deep->first + deep->count > COUNT_OF(snapshot, OUTER_FRAMES) ||
		    (i && deep->stack <= deep[-1].stack))
			return false;
	return true;
}

static bool details_are_valid(const struct snapshot *snapshot, __u32 details)
{
	const __u64 *words = SECTION(snapshot, DETAILS, __u64);
	const __u32 count = COUNT_OF(snapshot, DETAILS);

	return !details || (details <= count && words[details - 1] <= SNAPSHOT_MAX_DETAILS &&
			    howmany(words[details - 1], sizeof(*words)) <= count - details);
}

static bool rows_are_valid(const struct snapshot *snapshot, enum section section)
{
	const struct perfpin_layout *layout = &SECTION(snapshot, META, struct perfpin_meta)->layout;
	const struct mapped_array *rows = &snapshot->sections[section];
	const struct snapshot_row *row = rows->base;
	bool valid =
		snapshot->sections[section + 1].entries == (__u64)rows->entries * layout->counters;

	for (__u32 i = 0; valid && i < rows->entries; i++, row++)
		valid = row->count ? row->event < layout->events &&
					     row->process < COUNT_OF(snapshot, PROCESSES) &&
					     stack_is_valid(snapshot, row->kernel_stack) &&
					     stack_is_valid(snapshot, row->user_stack) :
				     section == SECTION_SAMPLES && row->weight;
	return valid;
}

static bool tables_are_valid(const struct snapshot *snapshot)
{
	const struct snapshot_process *processes =
		SECTION(snapshot, PROCESSES, struct snapshot_process);
	const struct snapshot_frame *frames = SECTION(snapshot, FRAMES, struct snapshot_frame);
	const struct snapshot_file *files = SECTION(snapshot, FILES, struct snapshot_file);
	const char *strings = SECTION(snapshot, STRINGS, char);
	const __u32 size = COUNT_OF(snapshot, STRINGS);
	bool valid = size && !strings[size - 1];

	for (__u32 i = 0; valid && i < COUNT_OF(snapshot, FILES); i++)
		valid = files[i].path < size &&
			strnlen(strings + files[i].path, PERFPIN_RECORD_SIZE) < PERFPIN_RECORD_SIZE;
	for (__u32 i = 0; valid && i < COUNT_OF(snapshot, FRAMES); i++)
		valid = frames[i].symbol < size && frames[i].kind >= PERFPIN_FRAME_FILE &&
			frames[i].kind <= PERFPIN_FRAME_UNRESOLVED &&
			(frames[i].kind > PERFPIN_FRAME_ANON ||
			 frames[i].file < COUNT_OF(snapshot, FILES));
	for (__u32 i = 0; valid && i < COUNT_OF(snapshot, PROCESSES); i++)
		valid = processes[i].comm < size && processes[i].cgroup < size &&
			details_are_valid(snapshot, processes[i].details) &&
			strnlen(strings + processes[i].comm, PERFPIN_COMM_SIZE + 1) <=
				PERFPIN_COMM_SIZE &&
			strnlen(strings + processes[i].cgroup, PERFPIN_RECORD_SIZE) <
				PERFPIN_RECORD_SIZE;
	return valid;
}

static bool is_valid(const struct snapshot *snapshot)
{
	const struct perfpin_census *census = SECTION(snapshot, CENSUS, struct perfpin_census);
	const struct perfpin_meta *meta = SECTION(snapshot, META, struct perfpin_meta);
	const struct perfpin_bank *banks = SECTION(snapshot, BANKS, struct perfpin_bank);
	bool valid = meta && census && COUNT_OF(snapshot, ONLINE) && meta_is_sane(meta) &&
		     meta->sequence % 2 == 0 && COUNT_OF(snapshot, BANKS) == meta->layout.banks &&
		     census->sequence % 2 == 0 &&
		     (snapshot->has_only_counts || census->used < COUNT_OF(snapshot, CGROUPS));

	for (__u32 i = 0; valid && i < meta->layout.banks; i++)
		valid = banks[i].health.cpu < PERFPIN_MAX_CPUS;
	valid &= COUNT_OF(snapshot, IMAGES) == COUNT_OF(snapshot, FILES);
	return valid && tables_are_valid(snapshot) && deep_stacks_are_valid(snapshot) &&
	       snapshot_labels_are_valid(snapshot) && rows_are_valid(snapshot, SECTION_COUNTS) &&
	       rows_are_valid(snapshot, SECTION_THREADS) &&
	       rows_are_valid(snapshot, SECTION_SAMPLES);
}

/* Both of an image's names become parts of paths, so neither may lead out of its directory. */
static void sanitize_image(struct image *image)
{
	TERMINATE(image->build_id);
	image->build_id[strspn(image->build_id, "0123456789abcdef")] = '\0';
	TERMINATE(image->link);
	*strchrnul(image->link, '/') = '\0';
}

static int decode_files(struct snapshot *snapshot)
{
	snapshot->files = calloc(COUNT_OF(snapshot, FILES) + 1, sizeof(*snapshot->files));
	if (!snapshot->files)
		return -ENOMEM;
	for (__u32 i = 0; i < COUNT_OF(snapshot, FILES); i++) {
		const struct snapshot_file *file =
			&SECTION(snapshot, FILES, struct snapshot_file)[i];
		struct image *image = &SECTION(snapshot, IMAGES, struct image)[i];

		sanitize_image(image);
		snapshot->files[i] = (struct perfpin_file){
			.id = file->id,
			.path = SECTION(snapshot, STRINGS, char) + file->path,
			.build_id = *image->build_id ? image->build_id : NULL,
		};
	}
	return 0;
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct snapshot_unnamed *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->start, b->start);
}

/* Closes the file, which is NULL if it could not be opened. */
static int load(FILE *file, bool wants_only_counts, struct snapshot **ret)
{
	AUTO(decompressor_release)
	struct decompressor decompressor = { .file = file, .wants_only_counts = wants_only_counts };
	AUTO(free_snapshot) struct snapshot *snapshot = NULL;
	int err;

	if (!decompressor.file)
		return negative_errno();
	snapshot = calloc(1, sizeof(*snapshot));
	err = snapshot ? unpack_all(&decompressor, snapshot) : -ENOMEM;
	if (err)
		return err;
	if (!is_valid(snapshot))
		return -EBADMSG;
	err = decode_files(snapshot);
	if (err)
		return err;
	err = snapshot_load_runtimes(snapshot);
	if (err)
		return err;
	if (COUNT_OF(snapshot, UNNAMED))
		qsort(SECTION(snapshot, UNNAMED, void), COUNT_OF(snapshot, UNNAMED),
		      sizeof(struct snapshot_unnamed), compare_unnamed);
	*ret = TAKE_PTR(snapshot);
	return 0;
}

int snapshot_load(const char *path, struct snapshot **ret)
{
	return load(fopen(path, "re"), false, ret);
}

int snapshot_load_file(FILE *file, struct snapshot **ret)
{
	return load(file, false, ret);
}

int snapshot_load_counts(const char *path, struct snapshot **ret)
{
	return load(fopen(path, "re"), true, ret);
}

int snapshot_load_store(const struct snapshot *outer, enum perfpin_store store,
			struct snapshot **ret)
{
	const struct mapped_array *bytes = &outer->sections[SECTION_OF_STORE(store)];
	int err = bytes->base ? load(fmemopen(bytes->base, bytes->size, "r"), false, ret) : -ENOMSG;

	/* The outer file is whole, so these are signs of corruption. */
	return err == -EMEDIUMTYPE || err == -ENODATA ? -EBADMSG : err;
}

void snapshot_free(struct snapshot *snapshot)
{
	for_each_row(section, snapshot->sections)
		array_unmap(section);
	free(snapshot->files);
	free(snapshot->functions);
	free(snapshot);
}
