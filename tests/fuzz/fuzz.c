// SPDX-License-Identifier: MIT
#include "fuzz.h"

#include <ftw.h>
#include <locale.h>
#include <perfpin/symbolizer.h>
#include <sys/mman.h>

#include "elf/functions.h"
#include "elf/lines.h"
#include "elf/unwind.h"
#include "formats/accounts.h"
#include "formats/exits.h"
#include "formats/exporters.h"
#include "formats/prometheus.h"
#include "formats/samples.h"
#include "formats/status.h"
#include "formats/threads.h"
#include "formats/trend.h"
#include "model/past.h"
#include "model/report.h"
#include "runtimes/label_source.h"
#include "runtimes/runtimes.h"
#include "symbols/kernel.h"

static FILE *messages;
static char *message_text;
static size_t message_size;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	require(setlocale(LC_CTYPE, "C.UTF-8"));
	/* An input must not choose which files are read. */
	setenv("PERFPIN_CACHE", "/nonexistent", 1);
	unsetenv("DEBUGINFOD_URLS");
	log_set_stream(messages = open_memstream(&message_text, &message_size));
	return 0;
}

/* The linker substitutes this, because reading kallsyms would take most of each run. */
int __wrap_kernel_read_functions(struct symtab *ret);
int __wrap_kernel_read_functions(struct symtab *ret)
{
	return -ENOENT;
}

/* It substitutes this too, so that an input does the same however long the host has been up. */
__u64 __wrap_host_now_ns(void);
__u64 __wrap_host_now_ns(void)
{
	return FUZZ_NOW_NS;
}

char *text_of(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1);

	require(text);
	return memcpy(text, data, size);
}

int file_of(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	require(pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

const char *path_of(int fd)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static char scratch_directory[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_scratch_directory(void)
{
	nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *make_scratch_directory(void)
{
	snprintf(scratch_directory, sizeof(scratch_directory), "%s/perfpin-fuzz.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	require(mkdtemp(scratch_directory));
	atexit(remove_scratch_directory);
	return scratch_directory;
}

__attribute__((no_sanitize("coverage"))) static void require_text(char *text, size_t size)
{
	text[size] = '\0';
	for (size_t i = 0; i < size; i++)
		require((unsigned char)text[i] >= ' ' || text[i] == '\n');
	require(mbstowcs(NULL, text, 0) != (size_t)-1);
}

bool has_logged(void)
{
	bool has_any;

	fflush(messages);
	has_any = message_size;
	require_text(message_text, message_size);
	rewind(messages);
	return has_any;
}

static void write_profile(struct source *source, const char *format, FILE *out)
{
	const struct exporter *exporter = exporter_by_name(format);
	struct report_options options = { .symbols.cache_only = true };
	const struct selector everything = { .event = store_types[source->status.store].event };
	AUTO(profiles_release) struct profiles profiles = {};
	AUTO(close_file) FILE *nowhere = exporter->is_binary ? fopen("/dev/null", "we") : NULL;

	if (streq(format, "json") || streq(format, "otlp"))
		require(!grouping_parse(&options.grouping, "comm,pod,labels,label:a"));
	if (exporter->prepare)
		exporter->prepare(&options);
	if (profiles_init(&profiles, &source->status.meta, &options) ||
	    source_gather(source, &everything, &profiles))
		return;
	profiles_finish(&profiles, &source->status);
	exporter_write(exporter, &profiles, nowhere ?: out);
}

struct tail {
	const struct status *status;
	struct perfpin_reader *reader;
	struct symbolizer *symbolizer;
	struct perfpin_symbolizer *library;
	FILE *out;
};

static int write_sample(const struct perfpin_entry *entry, void *context)
{
	const struct tail *tail = context;
	struct named_stack stack;
	const char *folded;

	require(entry->lost || !symbolizer_name_entry(tail->symbolizer, entry, &stack));
	sample_write_text(tail->status, entry, &stack, tail->out);
	sample_write_json(tail->status, entry, &stack, tail->out);
	if (!perfpin_symbolizer_fold(tail->library, tail->reader, entry, &folded))
		fputs(folded, tail->out);
	return 0;
}

static void write_samples(struct source *source, FILE *out)
{
	struct tail tail = { .status = &source->status, .reader = source->reader, .out = out };
	struct perfpin_cursor *cursor;

	require(!symbolizer_new(&(struct symbol_options){ .cache_only = true }, &tail.symbolizer));
	symbolizer_use(tail.symbolizer, source->reader);
	require(!perfpin_symbolizer_new(NULL, &tail.library));
	require(!perfpin_cursor_open(source->reader, 0, &cursor));
	perfpin_cursor_read(cursor, write_sample, &tail);
	perfpin_cursor_close(cursor);
	perfpin_symbolizer_free(tail.library);
	symbolizer_free(tail.symbolizer);
}

static void write_accounts(struct source *source, FILE *out)
{
	AUTO(accounts_release) struct accounts accounts = {};

	if (accounts_read(source->reader, &source->status, &(struct selector){}, UINT32_MAX,
			  &accounts))
		return;
	accounts_write_text(&accounts, out);
	accounts_write_json(&accounts, out);
	accounts_write_prometheus(&accounts, out);
}

static void write_past(struct source *source, FILE *out)
{
	AUTO(accounts_release) struct accounts accounts = {};
	AUTO(trend_release) struct trend trend = {};

	if (accounts_read_past(source, &(struct selector){}, UINT32_MAX, &accounts) ||
	    trend_read(source, &(struct selector){}, "/", &trend))
		return;
	accounts_write_text(&accounts, out);
	accounts_write_json(&accounts, out);
	trend_write_text(&trend, SIZE_MAX, "", out);
}

static void write_exits(struct source *source, FILE *out)
{
	AUTO(exits_release) struct exits exits = {};
	struct selector selector = {};

	if (exits_focus(source, &selector) ||
	    exits_gather(source, &selector, &(struct symbol_options){ .cache_only = true }, &exits))
		return;
	exits_write_text(&exits, out);
	exits_write_json_lines(&exits, out);
	exit_groups_write_json(&exits, &(struct json){ .out = out }, NULL);
	exits_write_totals(&source->status, out);
	exits_write_last_times(&source->status, &exits, out);
}

static void write_threads(struct source *source, FILE *out)
{
	AUTO(thread_list_release) struct thread_list list = {};

	if (thread_list_gather(source, &(struct selector){},
			       &(struct report_options){ .symbols.cache_only = true }, &list))
		return;
	threads_write_text(&source->status, &list, out);
	threads_write_json(&source->status, &list, &(struct json){ .out = out });
}

void write_everything(struct source *source, enum perfpin_store store)
{
	const struct status *status = &source->status;
	char formats[] = EXPORTER_NAMES, *rest = formats;
	AUTO(free_ptr) char *text = NULL;
	size_t size;
	FILE *out;

	if (source_use_store(source, store_types[store].event)) {
		has_logged();
		return;
	}
	out = open_memstream(&text, &size);
	for (const char *format; (format = strsep(&rest, "|"));)
		write_profile(source, format, out);
	write_samples(source, out);
	if (store == PERFPIN_STORE_EXITS) {
		write_exits(source, out);
	} else if (store == PERFPIN_STORE_WAITS) {
		write_threads(source, out);
	} else if (store == PERFPIN_STORE_SAMPLES) {
		write_accounts(source, out);
		write_past(source, out);
	}
	status_write_text(status, out);
	status_write_json(status, &(struct json){ .out = out });
	status_write_metrics(&status, 1, out);
	fclose(out);
	require_text(text, size);
	has_logged();
}

void write_view(struct source *source, struct view *view, struct interval interval)
{
	AUTO(names_clear)
	struct names names = { .reader = source->reader, .symbol_options.cache_only = true };
	const struct capture_options options = {
		.names = &names,
		.status = &source->status,
		.query.selector = &(struct selector){},
		.query.interval = exact_where_retained(interval, &source->status),
		.reason = "view",
	};
	AUTO(draft_release) struct draft draft = {};
	AUTO(close_file) FILE *file = fdopen(file_of("", 0), "w");
	AUTO(source_close) struct source copy = {};
	const char *path = path_of(fileno(file));

	if (view_take(view, options, &draft))
		return;
	require(!snapshot_pack(&draft, file) && !fflush(file));
	require(!source_open(&(struct source_options){ .inputs = { &path, 1 } }, &copy));
	write_everything(&copy, PERFPIN_STORE_SAMPLES);
}

static void read_rows(struct elf_file *file)
{
	AUTO(rows_release) struct rows rows = { .file = file };
	AUTO(free_ptr) __u64 *words = NULL;
	struct unwind_table table;

	if (rows_read(&rows))
		return;
	for (size_t i = 0; i < rows.count; i++)
		require(rows.all[i].offset < rows.all[i].end &&
			rows.all[i].rule < rows.numbers.count &&
			(!i || rows.all[i - 1].end <= rows.all[i].offset));
	rows_pack(&rows, &table, &words);
}

void read_elf(const void *data, size_t size)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(close_file) FILE *nowhere = fopen("/dev/null", "we");
	AUTO(symtab_clear) struct symtab symtab = {};
	struct source_place places[MAX_INLINE_DEPTH];
	struct runtime_descriptor runtime;
	struct lines *lines;

	if (elf_file_open(file_of(data, size), &file))
		return;
	read_rows(&file);
	elf_write_needs(&file, nowhere);
	runtime_write_needs(&file, nowhere);
	require(!runtime_describe(&file, &runtime) ||
		memchr(runtime.name, 0, sizeof(runtime.name)));
	label_source_describe(&file, &(struct label_source){});
	symtab.image = file.image;
	elf_add_functions(&file, &symtab);
	symtab_sort(&symtab);
	for (size_t i = 0; i < symtab.count; i++)
		require(symtab_find(&symtab, symtab.symbols[i].start));
	if (lines_open(&file, &lines))
		return;
	for (size_t i = 0; i < MIN(symtab.count, 16); i++)
		lines_find(lines, symtab.symbols[i].start + 4, places);
	lines_close(lines);
}
