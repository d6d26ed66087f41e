// SPDX-License-Identifier: MIT
#include "sync/sync.h"

#include "base/host.h"
#include "base/log.h"
#include "base/units.h"
#include "symbols/cache.h"
#include "sync/modules.h"
#include "sync/pass.h"

#define PROGRESS_AFTER_NS NSEC_PER_SEC
#define CLEAR_LINE	  "\r\033[K"

/* A file that has failed rests this many times as long as the attempt took. */
#define REST_FACTOR  100
#define MAX_TROUBLES 16384

enum chore {
	CHORE_TABLE,
	CHORE_FUNCTIONS,
	CHORES
};

struct trouble {
	bool has_warned;
	__u64 due_ns[CHORES];
};

static void show_progress(struct round *round, const char *what, size_t done)
{
	if (!round->shows_progress &&
	    (monotonic_ns() < round->began_ns + PROGRESS_AFTER_NS || !isatty(STDERR_FILENO)))
		return;
	round->shows_progress = true;
	fprintf(stderr, CLEAR_LINE "perfpin: reading %s: %zu of %zu files", what, done,
		round->files.count);
}

static void end_progress(struct round *round)
{
	if (TAKE(round->shows_progress, false))
		fputs(CLEAR_LINE, stderr);
}

static void warn(struct round *round, const struct wanted *wanted, int err)
{
	end_progress(round);
	if (err == -EXFULL)
		log_warning("the unwind table of %s does not fit beside those in use; start the monitor with a larger --unwind-memory than %s",
			    wanted->path, format_size(round->upkeep->pool.words.size).text);
	else
		log_warning("cannot read %s (%s)", wanted->path,
			    err == -ESTALE ? "it has changed" :
			    err == -ETIME  ? "it is malformed, or took too long" :
					     strerror(-err));
}

/* A file that has gone is no news, and its next process may show where it is. */
static void attempt(struct round *round, const struct wanted *wanted, enum chore chore)
{
	struct trouble *trouble = dict_get(&round->upkeep->troubles, &wanted->file.id,
					   sizeof(wanted->file.id), sizeof(*trouble), NULL);
	const __u64 began_ns = monotonic_ns();
	int err;

	if (!trouble || began_ns < trouble->due_ns[chore])
		return;
	err = chore == CHORE_TABLE ? round_sync_table(round, wanted) :
				     round_sync_functions(round, wanted);
	if (!err || err == -ENOENT)
		return;
	trouble->due_ns[chore] = began_ns + (monotonic_ns() - began_ns) * REST_FACTOR;
	if (!wanted->is_guess && !TAKE(trouble->has_warned, true))
		warn(round, wanted, err);
}

static void open_cache(struct round *round)
{
	const struct perfpin_meta *meta = round->meta;
	const char *cache = cache_choose(round->upkeep->cache, meta->cache);
	int err = cache_create(cache, meta->config.readers, round->directory);

	if (!err)
		return;
	round->directory[0] = '\0';
	if (round->files.count && !TAKE(round->upkeep->warned_of_cache, true))
		log_warning("cannot keep symbols in %s (%s); give --cache another directory", cache,
			    strerror(-err));
}

/* The tables first: until they are there, stacks are lost for good. */
void upkeep_run(struct upkeep *upkeep, const struct perfpin_meta *meta, const struct survey *survey)
{
	struct round round = { upkeep, meta, .began_ns = monotonic_ns() };
	bool has_tables = upkeep->pool.words.base && meta->config.unwind == PERFPIN_UNWIND_AUTO;
	struct wanted_files *files = &round.files;

	if (wanted_survey(files, meta, survey))
		log_warning("out of memory while looking for binaries");
	open_cache(&round);
	/* So that none that is in use makes room for another. */
	for (size_t i = 0; has_tables && i < files->count; i++)
		pool_touch(&upkeep->pool, &files->all[i]->file.id, files->all[i]->used_ns);
	if (has_tables)
		round_sync_vdso(&round);
	for (size_t i = 0; has_tables && i < files->count; i++) {
		show_progress(&round, "unwind tables", i);
		attempt(&round, files->all[i], CHORE_TABLE);
	}
	for (size_t i = 0; *round.directory && i < files->count; i++) {
		show_progress(&round, "symbols", i);
		attempt(&round, files->all[i], CHORE_FUNCTIONS);
	}
	end_progress(&round);
	if (*round.directory && survey->modules)
		modules_sync(upkeep, meta, round.directory);
	if (round.has_added)
		cache_trim(round.directory, CACHE_LIMIT);
	wanted_release(files);
	if (upkeep->troubles.count > MAX_TROUBLES)
		dict_clear(&upkeep->troubles, NULL);
}
