// SPDX-License-Identifier: MIT
#include "symbols/jit_process.h"

#define DELETED " (deleted)"

void jit_process_clear_mappings(struct jit_process *process)
{
	while (process->mapping_count)
		free(process->mappings[--process->mapping_count].name);
	free(TAKE_PTR(process->mappings));
}

int jit_process_add_mapping(struct jit_process *process, struct jit_mapping mapping)
{
	const char *deleted = strstr(mapping.name, DELETED);

	if (grow_array(&process->mappings, process->mapping_count, sizeof(mapping)))
		return -ENOMEM;
	mapping.name = strndup(mapping.name, deleted ? (size_t)(deleted - mapping.name) : NAME_MAX);
	if (!mapping.name)
		return -ENOMEM;
	process->mappings[process->mapping_count++] = mapping;
	return 0;
}

__u64 jit_process_seen_ns(const struct jit_process *process)
{
	__u64 seen_ns = FOREVER;

	for_each_row(source, process->sources)
		if (source->log.count)
			seen_ns = MIN(seen_ns, source->seen_ns);
	return seen_ns;
}

/* The perf map goes first, because JITs flush it sooner. */
const char *jit_process_find(const struct jit_process *process, __u64 address,
			     struct time_range sampled)
{
	const char *name = NULL;

	for (int i = 0; !name && i < JIT_FORMATS; i++)
		name = jit_log_find(&process->sources[i].log, address, sampled);
	return name;
}

/* A file's code never changes, so its name is the one from while the mapping was seen. */
const char *jit_process_find_in_file(const struct jit_process *process,
				     const struct perfpin_frame *frame, bool only_in_executable)
{
	const struct time_range mapped = { .earliest_ns = process->mappings_seen_ns,
					   .latest_ns = FOREVER };
	const char *name = NULL;

	for (size_t i = 0; !name && i < process->mapping_count; i++) {
		const struct jit_mapping *mapping = &process->mappings[i];
		const __u64 within = frame->offset - mapping->offset;

		/* The device is no help: /proc shows another one on overlayfs and btrfs. */
		if (mapping->inode == frame->file->id.inode &&
		    within < mapping->end - mapping->start &&
		    (mapping->is_executable || !only_in_executable) &&
		    after_prefix(basename(frame->file->path), mapping->name))
			name = jit_process_find(process, mapping->start + within, mapped);
	}
	return name;
}

void jit_process_clear(struct jit_process *process)
{
	for_each_row(source, process->sources)
		jit_log_clear(&source->log);
	jit_process_clear_mappings(process);
	free(process->dump_path);
	*process = (struct jit_process){ .pid = process->pid, .start_ns = process->start_ns };
}
