// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "cli/cli.h"
#include "features/checks.h"
#include "features/probes.h"

static const char *const outcome_names[] = {
	[OUTCOME_OK] = "ok",
	[OUTCOME_LIMITED] = "limited",
	[OUTCOME_FAILED] = "failed",
	[OUTCOME_UNKNOWN] = "unknown",
};

static void write_text(const struct check *check, const struct finding *finding)
{
	char detail[ESCAPED_SIZE(sizeof(finding->detail))];

	printf("%-8s %-15s %s\n", outcome_names[finding->outcome], check->name,
	       text_escape(detail, finding->detail));
	if (finding->fix)
		printf("%-24s fix: %s\n", "", finding->fix);
}

static void write_json(struct json *json, const struct check *check, const struct finding *finding)
{
	json_open(json, NULL, '{');
	json_text(json, "name", check->name);
	json_text(json, "result", outcome_names[finding->outcome]);
	json_name(json, "detail", finding->detail);
	json_name(json, "fix", finding->fix);
	json_close(json, '}');
}

int cmd_doctor(const struct options *options)
{
	struct json json = { .out = stdout };
	struct finding finding;
	bool can_start = true;

	probes_init();
	if (options->json) {
		json_open(&json, NULL, '{');
		json_open(&json, "checks", '[');
	}
	for_each_row(check, check_table) {
		check->run(&finding, pins_root(options->request.root));
		can_start &= finding.outcome != OUTCOME_FAILED;
		if (options->json)
			write_json(&json, check, &finding);
		else
			write_text(check, &finding);
	}
	if (options->json) {
		json_close(&json, ']');
		json_bool(&json, "can_start", can_start);
		json_close(&json, '}');
	}
	return can_start ? EXIT_SUCCESS : EXIT_FAILURE;
}
