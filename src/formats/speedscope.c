// SPDX-License-Identifier: MIT
/*
 * speedscope's format, with a profile for each thread. Its samples are in order of time, and for a
 * clock an empty stack fills the time between them, so that the axis is the wall clock's.
 */
#include "formats/exporters.h"

#define MAX_THREADS 200

struct thread {
	const struct timed_entry *entries;
	size_t count;
	__u64 weight;
};

struct writer {
	const struct profile *profile;
	struct json json;
	struct thread *threads;
	size_t thread_count;
	const struct function **frames;
	size_t frame_count;
	size_t *frame_of; /* function index -> 1 + its position in frames */
};

static void writer_release(struct writer *writer)
{
	free(writer->threads);
	free(writer->frames);
	free(writer->frame_of);
}

/* Counts of earlier windows have no thread and no exact time, so they form one group. */
static int compare_owners(const struct timed_entry *a, const struct timed_entry *b)
{
	return COMPARE(a->is_single, b->is_single) ?: a->is_single * COMPARE(a->tid, b->tid);
}

static int compare_entries(const void *left, const void *right)
{
	const struct timed_entry *a = left, *b = right;

	return compare_owners(a, b) ?: COMPARE(a->time_ns, b->time_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: compare_owners(a->entries, b->entries);
}

static int find_threads(struct writer *writer)
{
	struct timed_entry *entries = writer->profile->entries;
	const size_t count = writer->profile->entry_count;
	struct thread *thread = NULL;

	if (!count)
		return 0;
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (const struct timed_entry *entry = entries; entry < entries + count; entry++) {
		if (!thread || compare_owners(thread->entries, entry)) {
			if (grow_array(&writer->threads, writer->thread_count, sizeof(*thread)))
				return -ENOMEM;
			thread = &writer->threads[writer->thread_count++];
			*thread = (struct thread){ .entries = entry };
		}
		thread->count++;
		thread->weight += entry->cost.weight;
	}
	if (writer->threads)
		qsort(writer->threads, writer->thread_count, sizeof(*thread), compare_threads);
	return 0;
}

static void write_frame_numbers(struct writer *writer, const struct node *node)
{
	size_t *place;

	if (!node->function)
		return;
	write_frame_numbers(writer, node->parent);
	place = &writer->frame_of[node->function->index];
	if (!*place) {
		writer->frames[writer->frame_count] = node->function;
		*place = ++writer->frame_count;
	}
	json_number(&writer->json, NULL, *place - 1);
}

static void write_stack(struct writer *writer, const struct node *leaf, __u64 weight)
{
	json_open(&writer->json, NULL, '[');
	write_frame_numbers(writer, leaf);
	json_close(&writer->json, ']');
}

static void write_weight(struct writer *writer, const struct node *leaf, __u64 weight)
{
	json_number(&writer->json, NULL, weight);
}

/*
 * A sample stands for the period that ends with it. Less than half a period is jitter, not a gap.
 */
static __u64 write_list(struct writer *writer, const char *key, const struct thread *threads,
			size_t count,
			void (*write)(struct writer *writer, const struct node *leaf, __u64 weight))
{
	const struct profile *profile = writer->profile;
	const bool is_timed = count == 1 && threads->entries->is_single &&
			      profile->event->kind == PERFPIN_EVENT_CLOCK;
	__u64 end = 0;

	json_open(&writer->json, key, '[');
	for (const struct thread *thread = threads; thread < threads + count; thread++) {
		for (size_t i = 0; i < thread->count; i++) {
			const struct timed_entry *entry = &thread->entries[i];
			const __u64 weight = entry->cost.weight;
			__s64 gap =
				(__s64)(entry->time_ns - weight - profile->covered->from_ns - end);

			if (is_timed && gap > (__s64)(weight / 2)) {
				write(writer, &profile->root, gap);
				end += gap;
			}
			write(writer, entry->leaf, weight);
			end += weight;
		}
	}
	json_close(&writer->json, ']');
	return end;
}

static void write_name(struct writer *writer, const struct thread *threads, size_t count)
{
	const struct timed_entry *last = count == 1 ? &threads->entries[threads->count - 1] : NULL;
	AUTO(free_ptr) char *name = NULL;
	const struct node *group;

	if (!last || !last->is_single) {
		json_text(&writer->json, "name",
			  last	? "earlier windows, in no order" :
			  count ? "other threads, in no order" :
				  "no samples");
		return;
	}
	for (group = last->leaf; group->parent->function;)
		group = group->parent;
	json_text(&writer->json, "name",
		  asprintf(&name, "%s %u/%u", group->function->name, last->pid, last->tid) < 0 ?
			  "" :
			  name);
}

static void write_profile(struct writer *writer, const struct thread *threads, size_t count)
{
	const char *unit = profile_unit(writer->profile);
	struct json *json = &writer->json;

	json_open(json, NULL, '{');
	json_text(json, "type", "sampled");
	write_name(writer, threads, count);
	json_text(json, "unit", streq(unit, "events") ? "none" : unit);
	json_number(json, "startValue", 0);
	write_list(writer, "samples", threads, count, write_stack);
	json_number(json, "endValue", write_list(writer, "weights", threads, count, write_weight));
	json_close(json, '}');
}

static void write_frames(struct writer *writer)
{
	struct json *json = &writer->json;

	json_open(json, "shared", '{');
	json_open(json, "frames", '[');
	for (size_t i = 0; i < writer->frame_count; i++) {
		json_open(json, NULL, '{');
		json_text(json, "name", writer->frames[i]->name);
		if (*writer->frames[i]->file)
			json_text(json, "file", writer->frames[i]->file);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void speedscope_prepare(struct report_options *options)
{
	options->keeps_entries = true;
}

int speedscope_write(const struct profile *profile, FILE *out)
{
	const size_t functions = symbolizer_function_count(profile->symbolizer) + 1;
	AUTO(writer_release) struct writer writer = { .profile = profile, .json = { .out = out } };
	size_t apart;

	writer.frames = calloc(functions, sizeof(struct function *));
	writer.frame_of = calloc(functions, sizeof(*writer.frame_of));
	if (!writer.frames || !writer.frame_of || find_threads(&writer))
		return -ENOMEM;
	json_open(&writer.json, NULL, '{');
	json_text(&writer.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_text(&writer.json, "exporter", "perfpin@" PERFPIN_VERSION);
	json_text(&writer.json, "name", profile->title);
	json_open(&writer.json, "profiles", '[');
	apart = MIN(writer.thread_count, MAX_THREADS);
	for (size_t i = 0; i < apart; i++)
		write_profile(&writer, &writer.threads[i], 1);
	if (!apart || apart < writer.thread_count)
		write_profile(&writer, apart ? &writer.threads[apart] : &(struct thread){},
			      writer.thread_count - apart);
	json_close(&writer.json, ']');
	write_frames(&writer);
	json_close(&writer.json, '}');
	return 0;
}
