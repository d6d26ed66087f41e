// SPDX-License-Identifier: MIT
#include "formats/runtimes.h"

#include "base/text.h"
#include "symbols/languages.h"

static const struct {
	const char *key;
	const char *reason;
} ends[PERFPIN_RUNTIME_ENDS] = {
	[PERFPIN_RUNTIME_COMPLETE] = { .key = "complete" },
	[PERFPIN_RUNTIME_TOO_DEEP] = { .key = "too_deep", .reason = "are too deep" },
	[PERFPIN_RUNTIME_BROKEN] = { .key = "broken", .reason = "are cut off" },
	[PERFPIN_RUNTIME_UNNAMED] = { .key = "unnamed", .reason = "have a frame with no name" },
	[PERFPIN_RUNTIME_NO_FRAMES] = { .key = "no_frames", .reason = "ran only native code" },
	[PERFPIN_RUNTIME_NO_THREAD] = { .key = "no_thread",
					.reason = "are of a thread that it does not know" },
	[PERFPIN_RUNTIME_UNSUPPORTED] = { .key = "unsupported",
					  .reason = "are of a build that is not supported" },
};

static bool is_supported(const struct runtime_share *share)
{
	return share->by_end[PERFPIN_RUNTIME_UNSUPPORTED] < share->samples;
}

static double percent(const struct runtime_share *share, enum perfpin_runtime_end end)
{
	return 100.0 * (double)share->by_end[end] / (double)share->samples;
}

static void write_share(const struct runtime_share *share, FILE *out)
{
	const char *separator = ";", *plural = share->samples == 1 ? "" : "s";
	char name[ESCAPED_SIZE(sizeof(share->name))];

	text_escape(name, share->name);
	if (!is_supported(share)) {
		fprintf(out, "%s is not supported: only native frames in its %llu sample%s\n", name,
			share->samples, plural);
		return;
	}
	fprintf(out, "%s: %.1f%% of %llu sample%s have all its frames", name,
		percent(share, PERFPIN_RUNTIME_COMPLETE), share->samples, plural);
	for (int end = 0; end < PERFPIN_RUNTIME_ENDS; end++)
		if (ends[end].reason && share->by_end[end])
			fprintf(out, "%s %.1f%% %s", TAKE(separator, ","), percent(share, end),
				ends[end].reason);
	fputc('\n', out);
}

void runtimes_write_text(const struct runtime_shares *shares, const char *prefix, FILE *out)
{
	for (size_t i = 0; i < shares->count; i++) {
		fputs(prefix, out);
		write_share(&shares->of[i], out);
	}
}

void runtimes_write_json(const struct runtime_shares *shares, struct json *json)
{
	json_open(json, "runtimes", '[');
	for (size_t i = 0; i < shares->count; i++) {
		const struct runtime_share *share = &shares->of[i];

		json_open(json, NULL, '{');
		json_name(json, "name", share->name);
		json_text(json, "language", language_of(share->language)->name);
		json_bool(json, "supported", is_supported(share));
		json_number(json, "samples", share->samples);
		json_open(json, "stacks", '{');
		for (int end = PERFPIN_RUNTIME_COMPLETE; end < PERFPIN_RUNTIME_ENDS; end++)
			json_number(json, ends[end].key, share->by_end[end]);
		json_close(json, '}');
		json_close(json, '}');
	}
	json_close(json, ']');
}
