// SPDX-License-Identifier: MIT
#include "symbols/locations.h"

#include "base/text.h"
#include "symbols/languages.h"

static const void *intern(struct dict *dict, const void *content, size_t size)
{
	void *stored = dict_get(dict, content, size, size, NULL);

	return stored ? memcpy(stored, content, size) : NULL;
}

static const char *intern_text(struct locations *locations, const char *raw)
{
	AUTO(free_ptr) char *text = raw ? text_escape_dup(raw) : NULL;

	return text ? intern(&locations->texts, text, strlen(text) + 1) : NULL;
}

/* These are perf's names for special mappings, which pprof and Parca recognise. */
static const char *path_of(const struct perfpin_frame *frame)
{
	switch (frame->kind) {
	case PERFPIN_FRAME_FILE:
		return frame->file ? frame->file->path : "[unknown]";
	case PERFPIN_FRAME_ANON:
		return "[anon]";
	case PERFPIN_FRAME_VDSO:
		return "[vdso]";
	case PERFPIN_FRAME_KERNEL:
		return "[kernel.kallsyms]";
	default:
		return "[unknown]";
	}
}

static int place_frame(struct locations *locations, struct names *names,
		       const struct perfpin_frame *frame, struct location *location)
{
	const bool in_file = frame->kind == PERFPIN_FRAME_FILE && frame->file;
	const struct image image = in_file ? names_image(names, frame->file) : (struct image){};
	struct mapping mapping = { .path = intern_text(locations, path_of(frame)),
				   .build_id = intern_text(locations, image.build_id),
				   .segment.size = 1ULL << (in_file ? PERFPIN_FRAME_REF_SHIFT :
								      PERFPIN_FRAME_KIND_SHIFT) };

	for_each_row(segment, image.code)
		if (frame->offset - segment->offset < segment->size)
			mapping.segment = *segment;
	location->address = mapping.segment.address + (frame->offset - mapping.segment.offset);
	location->mapping = intern(&locations->mappings, &mapping, sizeof(mapping));
	return mapping.path && mapping.build_id && location->mapping ? 0 : -ENOMEM;
}

static int name_line(struct locations *locations, const struct names *names, const char *symbol,
		     const struct source_place *place, struct source_line *line)
{
	AUTO(free_ptr) char *name = names_demangle(names, symbol);

	*line = (struct source_line){
		.function = intern_text(locations, name),
		.symbol = intern_text(locations, name && streq(name, symbol) ? "" : symbol),
		.path = intern_text(locations, place->path ?: ""),
		.number = place->line,
		.start_line = place->start_line,
	};
	return line->function && line->symbol && line->path ? 0 : -ENOMEM;
}

const struct location *locations_find(struct locations *locations, struct names *names,
				      const struct perfpin_frame *frame, const char *name)
{
	struct source_place places[MAX_INLINE_DEPTH] = {};
	const size_t count = names_find_places(names, frame, places) ?: 1;
	const size_t size = sizeof(struct location) + count * sizeof(struct source_line);
	AUTO(free_ptr) struct location *location = malloc(size);
	int err = location ? place_frame(locations, names, frame, location) : -ENOMEM;

	places[count - 1].function = names_find(names, frame) ?: name;
	for (size_t i = 0; !err && i < count; i++)
		err = name_line(locations, names, places[i].function, &places[i],
				&location->lines[i]);
	if (err)
		return NULL;
	location->line_count = count;
	return intern(&locations->by_content, location, size);
}

const struct location *locations_find_source(struct locations *locations,
					     const struct perfpin_function *function, __u32 line)
{
	const size_t size = sizeof(struct location) + sizeof(struct source_line);
	AUTO(free_ptr) struct location *location = calloc(1, size);
	const struct source_line source = {
		.function = intern_text(locations, language_function_name(function)),
		.symbol = intern_text(locations, ""),
		.path = intern_text(locations, function->file),
		.number = line,
		.start_line = function->first_line,
	};

	if (!location || !source.function || !source.symbol || !source.path)
		return NULL;
	location->lines[location->line_count++] = source;
	return intern(&locations->by_content, location, size);
}

void locations_clear(struct locations *locations)
{
	dict_clear(&locations->texts, NULL);
	dict_clear(&locations->mappings, NULL);
	dict_clear(&locations->by_content, NULL);
}
