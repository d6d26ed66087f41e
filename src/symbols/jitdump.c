// SPDX-License-Identifier: MIT
/* Linux specifies the format in tools/perf/Documentation/jitdump-specification.txt. */
#include "base/dict.h"
#include "symbols/jit_formats.h"

#define JITDUMP_MAGIC		     0x4a695444
#define JITDUMP_FLAGS_ARCH_TIMESTAMP 1

#define JIT_CODE_LOAD 0
#define JIT_CODE_MOVE 1

#define MAX_NAME (64 * KIB)

struct file_header {
	__u32 magic;
	__u32 version;
	__u32 total_size;
	__u32 elf_mach;
	__u32 pad;
	__u32 pid;
	__u64 timestamp;
	__u64 flags;
};

struct record_header {
	__u32 id;
	__u32 total_size;
	__u64 timestamp;
};

/* The name and a copy of the code follow it. */
struct code_load {
	__u32 pid, tid;
	__u64 vma, code_addr, code_size, code_index;
};

struct code_move {
	__u32 pid, tid;
	__u64 vma, old_code_addr, new_code_addr, code_size, code_index;
};

struct parser {
	struct jit_input *input;
	struct jit_log *log;
	bool has_monotonic_times;
	/* Few JITs move code, so this is filled only at a move: start address -> index in log. */
	struct dict by_start;
	size_t in_dict;
	char name[MAX_NAME];
};

bool jitdump_is_of(int fd, __u32 pid)
{
	struct file_header header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       header.magic == JITDUMP_MAGIC && header.pid == pid;
}

static bool read_at(const struct jit_input *input, __u64 position, void *data, size_t size)
{
	return position + size <= input->size && !fseeko(input->file, (off_t)position, SEEK_SET) &&
	       fread(data, 1, size, input->file) == size;
}

/*
 * Timestamps are CLOCK_MONOTONIC by convention, which stands still during a suspend. One from
 * outside the life of the process is of another clock, and then the time of the file has to do.
 */
static struct time_range time_of(const struct parser *parser, const struct record_header *header)
{
	const struct jit_input *input = parser->input;
	const __u64 latest_ns = header->timestamp + input->suspended_ns;

	if (!parser->has_monotonic_times || header->timestamp > input->written.latest_ns ||
	    latest_ns < input->process_start_ns)
		return (struct time_range){ .latest_ns = input->written.latest_ns };
	return (struct time_range){ .earliest_ns = header->timestamp,
				    .latest_ns = MIN(latest_ns, input->written.latest_ns) };
}

/* JITs buffer the file, so the end of the code may be missing for long. The name is enough. */
static int read_load(struct parser *parser, const struct record_header *header)
{
	const struct jit_input *input = parser->input;
	const size_t name_at = sizeof(*header) + sizeof(struct code_load);
	struct code_load load;
	size_t length = 0;
	int c = EOF;

	if (header->total_size <= name_at)
		return 0;
	if (!read_at(input, input->position + sizeof(*header), &load, sizeof(load)))
		return -EAGAIN;
	while (c && length < MIN(MAX_NAME, header->total_size - name_at)) {
		if (input->position + name_at + length == input->size)
			return -EAGAIN;
		c = getc_unlocked(input->file);
		parser->name[length++] = (char)c;
	}
	return c ? 0 :
		   jit_log_add(parser->log, load.code_addr, load.code_size, parser->name,
			       time_of(parser, header));
}

static int read_move(struct parser *parser, const struct record_header *header)
{
	struct jit_log *log = parser->log;
	struct code_move move;
	size_t *index;

	if (header->total_size < sizeof(*header) + sizeof(move))
		return 0;
	if (!read_at(parser->input, parser->input->position + sizeof(*header), &move, sizeof(move)))
		return -EAGAIN;
	for (; parser->in_dict < log->count; parser->in_dict++) {
		index = dict_get(&parser->by_start, &log->codes[parser->in_dict].start,
				 sizeof(__u64), sizeof(*index), NULL);
		if (!index)
			return -ENOMEM;
		*index = parser->in_dict;
	}
	index = dict_get(&parser->by_start, &move.old_code_addr, sizeof(__u64), sizeof(*index),
			 NULL);
	if (!index)
		return -ENOMEM;
	/* Even code of unknown origin replaces what was at its new address. */
	return jit_log_add(log, move.new_code_addr, move.code_size,
			   *index < log->count && log->codes[*index].start == move.old_code_addr ?
				   log->codes[*index].name :
				   "[moved code]",
			   time_of(parser, header));
}

static int read_records(struct parser *parser)
{
	struct jit_input *input = parser->input;
	struct record_header header;

	while (read_at(input, input->position, &header, sizeof(header)) &&
	       header.total_size >= sizeof(header)) {
		const size_t count = parser->log->count;
		int err = 0;

		if (header.id == JIT_CODE_LOAD)
			err = read_load(parser, &header);
		else if (header.id == JIT_CODE_MOVE)
			err = read_move(parser, &header);
		if (err)
			return err == -EAGAIN ? 0 : err;
		/* The log has dropped entries, so its indexes have changed. */
		if (parser->log->count < count)
			parser->in_dict = 0;
		input->position += header.total_size;
	}
	return 0;
}

int jitdump_read(struct jit_input *input, struct jit_log *log)
{
	struct parser parser = { .input = input, .log = log };
	struct file_header header;
	int err;

	if (!read_at(input, 0, &header, sizeof(header)) || header.magic != JITDUMP_MAGIC)
		return 0;
	log->is_timed = true;
	parser.has_monotonic_times = !(header.flags & JITDUMP_FLAGS_ARCH_TIMESTAMP);
	input->position = MAX(input->position, MAX(header.total_size, sizeof(header)));
	err = read_records(&parser);
	dict_clear(&parser.by_start, NULL);
	return err;
}
