// SPDX-License-Identifier: MIT
/*
 * A file either gets an error message, or gives settings within their limits. It is also read as
 * the state of a push, and as the tenants' file.
 */
#include "base/cgroups.h"
#include "config/filter.h"
#include "config/settings.h"
#include "config/tenants.h"
#include "fuzz.h"
#include "push/state.h"
#include "tests/unit/fake_monitor.h"

/* Whatever a position holds, the next batch of a monitor that has stopped is no negative span. */
static void check_position(struct counts_position *position)
{
	struct fake_monitor fake;
	struct counts_span span;

	fake_create(&fake);
	fake_sample(&fake, 1, 1, "comm", "a", 0);
	fake.meta->generation = 0;
	require(!fake_open(&fake));
	position_follow(position, fake.reader);
	if (!position_next(position, fake.reader, &(struct counts_pace){}, &span)) {
		require(span.from_ns <= span.to_ns);
		position_count(position, fake.reader, &span, 1);
	}
	fake_release(&fake);
}

/* A state that loads must survive the changes that a push makes to it. */
static void check_push_state(const char *path)
{
	AUTO(free_state) Push__State *state = NULL;
	struct counts_position position = position_new();
	const int err = state_load(path, "otlp", &state, &position);

	require(has_logged() == (err != 0));
	if (err)
		return;
	check_position(&position);
	require(!state_add_request(state, strdup("body"), strlen("body"), 1));
	while (state->n_requests)
		state_remove_first_request(state);
}

/* No tenant may get the whole host, and a path is never for anyone. */
static void check_tenants(const char *path)
{
	static const char cgroup[] = "/a.slice/b-1.scope/c";
	AUTO(tenants_release) struct tenants tenants = {};
	const int err = tenants_read_file(&tenants, path);

	require(has_logged() || !err);
	if (err)
		return;
	require(tenants.count && tenants.monitor_count);
	for (size_t i = 0; i < tenants.monitor_count; i++)
		require(monitor_name_is_valid(tenants.monitors[i]));
	for (const struct grant *grant = tenants.grants; grant < tenants.grants + tenants.count;
	     grant++) {
		const size_t length = grant_home_length(grant, cgroup);

		require(length <= strlen(cgroup) && (!cgroup[length] || cgroup[length] == '/'));
		require(!grant_home_length(grant, "/"));
		require(!*grant->cgroups || !cgroup_in_scope("/", grant->cgroups));
		require(!*grant->cgroups || grant->users.count || grant->groups.count);
		require(grant->burst_ns <= HANDOFF_MAX_BURST_NS);
		require(!grant->burst_ns == !grant->burst_frequency);
	}
}

FUZZ(data, size)
{
	AUTO(close_fd) int file = file_of(data, size);
	struct perfpin_config config = config_defaults();
	struct settings settings = {};
	struct filter filter;

	check_push_state(path_of(file));
	check_tenants(path_of(file));
	if (settings_read_file(&settings, path_of(file))) {
		require(has_logged());
		return 0;
	}
	settings_apply(&settings, &config);
	require(config.window_ns && (config.rate.frequency || config.rate.period));
	require(!config.cgroups[sizeof(config.cgroups) - 1] &&
		!config.filter[sizeof(config.filter) - 1]);
	filter_compile(&config, &filter);
	has_logged();
	return 0;
}
