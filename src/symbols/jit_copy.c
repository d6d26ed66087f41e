// SPDX-License-Identifier: MIT
/* It is a symbol table in the order of announcement. All else is in lines that others skip. */
#include "symbols/jit_copy.h"

#include "reader/symbols.h"
#include "symbols/symtab_file.h"

/* The lines up to the first TIMES describe the process and its files. */
#define PROCESS "# process-1"
#define SOURCE	"# source-1"
#define MAPPING "# mapping-1"
#define TIMES	"# times-1"

struct perfpin_file_id jit_file_id(const struct jit_process *process)
{
	return (struct perfpin_file_id){
		.inode = process->pid,
		.mtime_ns = (__s64)process->start_ns,
		.device = PERFPIN_ANON_DEVICE,
	};
}

static struct file_key key_of(const struct jit_process *process)
{
	const struct perfpin_file_id id = jit_file_id(process);

	return file_key(&id);
}

static void write_log(FILE *out, int format, const struct jit_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		const struct jit_code *code = &log->codes[i];

		if (!i || memcmp(&code->written, &code[-1].written, sizeof(code->written)) != 0)
			fprintf(out, TIMES " %x %llx %llx\n", format, code->written.earliest_ns,
				code->written.latest_ns);
		table_write_symbol(out, code->start, code->end, code->name);
	}
}

static bool has_announced_code(const struct jit_process *process, const struct jit_mapping *mapping)
{
	for_each_row(source, process->sources)
		for (size_t i = 0; i < source->log.count; i++)
			if (source->log.codes[i].start < mapping->end &&
			    source->log.codes[i].end > mapping->start)
				return true;
	return false;
}

void jit_copy_write(FILE *out, const struct jit_process *process)
{
	__u64 end = 0;

	for_each_row(source, process->sources)
		for (size_t i = 0; i < source->log.count; i++)
			end = MAX(end, source->log.codes[i].end);
	table_write_header(out, key_of(process).text, end);
	/* /proc/PID/maps has escaped any newline in these paths. */
	fprintf(out, PROCESS " %x %x %llx %s\n", process->inner_pid, process->uid,
		process->mappings_seen_ns, process->dump_path ?: "");
	for_each_row(source, process->sources)
		fprintf(out, SOURCE " %tx %llx %llx %llx %llx %llx %x %x\n",
			source - process->sources, source->position, source->seen_ns, source->size,
			source->mtime_ns, source->tail_crc, source->log.has_dropped,
			source->log.is_timed);
	for (size_t i = 0; i < process->mapping_count; i++) {
		const struct jit_mapping *mapping = &process->mappings[i];

		/* Readers must not learn where the process has its other libraries. */
		if (!has_announced_code(process, mapping))
			continue;
		fprintf(out, MAPPING " %llx %llx %llx %llx %llx %s\n", mapping->start, mapping->end,
			mapping->offset, mapping->inode, mapping->is_executable, mapping->name);
	}
	for (int i = 0; i < JIT_FORMATS; i++)
		write_log(out, i, &process->sources[i].log);
}

static __u64 take_number(char **text)
{
	return strtoull(*text, text, 16);
}

static struct jit_source *take_source(struct jit_process *process, char **text)
{
	return &process->sources[take_number(text) % JIT_FORMATS];
}

static int read_process(struct jit_process *process, char *text)
{
	process->inner_pid = take_number(&text);
	process->uid = take_number(&text);
	process->mappings_seen_ns = take_number(&text);
	if (!after_prefix(text, " /"))
		return 0;
	free(process->dump_path);
	process->dump_path = strdup(text + 1);
	return process->dump_path ? 0 : -ENOMEM;
}

static void read_source(struct jit_process *process, char *text)
{
	struct jit_source *source = take_source(process, &text);

	source->position = take_number(&text);
	source->seen_ns = take_number(&text);
	source->size = take_number(&text);
	source->mtime_ns = take_number(&text);
	source->tail_crc = take_number(&text);
	source->log.has_dropped = take_number(&text);
	source->log.is_timed = take_number(&text);
}

static int read_mapping(struct jit_process *process, char *text)
{
	struct jit_mapping mapping;

	mapping.start = take_number(&text);
	mapping.end = take_number(&text);
	mapping.offset = take_number(&text);
	mapping.inode = take_number(&text);
	mapping.is_executable = take_number(&text);
	mapping.name = text + (*text == ' ');
	return jit_process_add_mapping(process, mapping);
}

static int read_copy_line(struct copy_reader *reader, char *line)
{
	char *text = *line == '#' ? strchrnul(line + strspn(line, "# "), ' ') : line;
	__u64 start, size;

	if (after_prefix(line, PROCESS " "))
		return read_process(reader->process, text);
	if (after_prefix(line, MAPPING " "))
		return read_mapping(reader->process, text);
	if (after_prefix(line, SOURCE " "))
		read_source(reader->process, text);
	if (after_prefix(line, TIMES " ")) {
		reader->log = &take_source(reader->process, &text)->log;
		reader->written.earliest_ns = take_number(&text);
		reader->written.latest_ns = take_number(&text);
		reader->is_in_entries = true;
	}
	if (*line == '#')
		return 0;
	reader->is_in_entries = true;
	start = take_number(&text);
	size = take_number(&text);
	return *text == ' ' ? jit_log_add(reader->log, start, size, text + 1, reader->written) :
			      -EBADMSG;
}

static int read_lines(struct copy_reader *reader, bool stops_at_entries)
{
	AUTO(free_ptr) char *line = NULL;
	size_t capacity = 0;

	while (!stops_at_entries || !reader->is_in_entries) {
		int result = table_read_line(reader->file, &line, &capacity);

		if (result <= 0)
			return result;
		result = read_copy_line(reader, line);
		if (result)
			return result;
	}
	return 0;
}

int jit_copy_open(int fd, struct jit_process *process, struct copy_reader *reader)
{
	__u64 size;
	int err;

	/* An older release's copy is sorted by address and has no times. Its overlaps stay unnamed.
	 */
	*reader = (struct copy_reader){
		.process = process,
		.log = &process->sources[JIT_PERF_MAP].log,
		.written.latest_ns = FOREVER,
	};
	err = table_open(fd, key_of(process).text, &reader->file, &size);
	return err ? err : read_lines(reader, true);
}

int jit_copy_read_entries(struct copy_reader *reader)
{
	int err = read_lines(reader, false);

	for (int i = 0; !err && i < JIT_FORMATS; i++)
		err = jit_log_index(&reader->process->sources[i].log);
	return err;
}

void jit_copy_close(struct copy_reader *reader)
{
	close_file(&reader->file);
}

int jit_copy_read(int fd, struct jit_process *process)
{
	AUTO(jit_copy_close) struct copy_reader reader = {};
	int err = jit_copy_open(fd, process, &reader);

	if (!err)
		err = jit_copy_read_entries(&reader);
	if (err)
		jit_process_clear(process);
	return err;
}
