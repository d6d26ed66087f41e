// SPDX-License-Identifier: MIT
#include "config/tenants.h"

#include <grp.h>
#include <pwd.h>
#include <strings.h>

#include "base/cgroups.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "config/ini_file.h"
#include "config/settings.h"
#include "config/typography.h"
#include "reader/handoff.h"

#define DEFAULT_BURST_NS   (30 * NSEC_PER_SEC)
#define DEFAULT_MAX_BURSTS 2
#define MOST_BURSTS	   64

static struct grant *last_grant(const struct tenants *tenants)
{
	return &tenants->grants[tenants->count - 1];
}

static int set_socket(struct tenants *tenants, char *value)
{
	if (*value != '/')
		return log_usage("bad socket '%s'; give a path that starts with /", value);
	snprintf(tenants->socket, sizeof(tenants->socket), "%s", value);
	return 0;
}

static int add_monitor(struct tenants *tenants, const char *name)
{
	if (!monitor_name_is_valid(name))
		return log_usage("'%s' is not a monitor's name; give one name on each line", name);
	if (grow_array(&tenants->monitors, tenants->monitor_count, sizeof(*tenants->monitors)))
		return log_oom();
	snprintf(tenants->monitors[tenants->monitor_count++], sizeof(*tenants->monitors), "%s",
		 name);
	return 0;
}

static int set_monitor(struct tenants *tenants, char *value)
{
	return add_monitor(tenants, value);
}

static int set_max_bursts(struct tenants *tenants, char *value)
{
	if (parse_number(value, MOST_BURSTS, &tenants->max_bursts))
		return log_usage("bad number of bursts '%s'; give one from 0 to %d", value,
				 MOST_BURSTS);
	return 0;
}

/* known is the id of the user or group of that name, or NULL. */
static int add_id(struct id_list *list, const char *kind, const char *name, const __u32 *known)
{
	__u64 id = known ? *known : 0;

	if (!known && parse_number(name, UINT32_MAX - 1, &id)) {
		warn_of_lookalikes(name, false);
		return log_usage("there is no %s '%s'; give one name or id on each line", kind,
				 name);
	}
	if (grow_array(&list->ids, list->count, sizeof(*list->ids)))
		return log_oom();
	list->ids[list->count++] = id;
	return 0;
}

static int add_user(struct tenants *tenants, char *value)
{
	const struct passwd *user = getpwnam(value);

	return add_id(&last_grant(tenants)->users, "user", value, user ? &user->pw_uid : NULL);
}

static int add_group(struct tenants *tenants, char *value)
{
	const struct group *group = getgrnam(value);

	return add_id(&last_grant(tenants)->groups, "group", value, group ? &group->gr_gid : NULL);
}

static int add_to_scope(char scope[static PERFPIN_SCOPE_SIZE], const char *typed)
{
	struct perfpin_config config = {};
	int err;

	memcpy(config.cgroups, scope, sizeof(config.cgroups));
	err = config_add_typed_cgroup(&config, typed);
	if (err)
		return err;
	if (cgroup_in_scope("/", config.cgroups))
		return log_usage("'%s' is the whole host; name a cgroup below it, or share the monitor with --readers",
				 typed);
	memcpy(scope, config.cgroups, sizeof(config.cgroups));
	return 0;
}

static int add_cgroup(struct tenants *tenants, char *value)
{
	char word[32];

	snprintf(word, sizeof(word), "%s", value);
	unwrap_value(word);
	if (strcasecmp(word, "self") != 0)
		return add_to_scope(last_grant(tenants)->cgroups, value);
	last_grant(tenants)->gives_own = true;
	return 0;
}

static int add_each(struct tenants *tenants, char *value)
{
	return add_to_scope(last_grant(tenants)->each, value);
}

static int set_burst_frequency(struct tenants *tenants, char *value)
{
	struct settings settings = {};
	int err = 0;

	for_each_row(setting, setting_table)
		if (streq(setting->name, "frequency"))
			err = settings_set(&settings, setting, value);
	last_grant(tenants)->burst_frequency = settings.values.rate.frequency;
	return err;
}

static int set_burst_duration(struct tenants *tenants, char *value)
{
	__u64 *ns = &last_grant(tenants)->burst_ns;

	replace_lookalikes(value);
	if (parse_duration(value, ns) || !*ns || *ns > HANDOFF_MAX_BURST_NS)
		return log_usage("bad duration '%s'; give one such as 30s, of up to %s", value,
				 format_duration(HANDOFF_MAX_BURST_NS).text);
	return 0;
}

static const struct key {
	const char *name;
	int (*set)(struct tenants *tenants, char *value);
	bool is_of_tenant;
	bool is_list;
	bool is_path; /* set() gets it as it was typed */
} keys[] = {
	{ .name = "socket", .set = set_socket },
	{ .name = "monitor", .set = set_monitor, .is_list = true },
	{ .name = "max-bursts", .set = set_max_bursts },
	{ .name = "user", .set = add_user, .is_of_tenant = true, .is_list = true },
	{ .name = "group", .set = add_group, .is_of_tenant = true, .is_list = true },
	{ .name = "cgroup",
	  .set = add_cgroup,
	  .is_of_tenant = true,
	  .is_list = true,
	  .is_path = true },
	{ .name = "each", .set = add_each, .is_of_tenant = true, .is_list = true, .is_path = true },
	{ .name = "burst-frequency", .set = set_burst_frequency, .is_of_tenant = true },
	{ .name = "burst-duration", .set = set_burst_duration, .is_of_tenant = true },
};

struct tenants_file {
	struct tenants *tenants;
	int line_of[ARRAY_SIZE(keys)]; /* where each key was last given, or 0 */
};

static const char *key_name(size_t key)
{
	return keys[key].name;
}

static int check_section(const char *name)
{
	if (!word_is(name, strcspn(name, " \t"), "tenant"))
		return log_usage("unknown section [%s]; write [tenant] or [tenant NAME]", name);
	return 0;
}

static int enter_section(struct tenants *tenants, int line)
{
	if (!line || (tenants->count && last_grant(tenants)->line == line))
		return 0;
	if (grow_array(&tenants->grants, tenants->count, sizeof(*tenants->grants)))
		return log_oom();
	tenants->grants[tenants->count++] = (struct grant){ .line = line };
	return 0;
}

static int take_pair(const struct ini_pair *pair, void *context)
{
	struct tenants_file *file = context;
	const int earlier_line = TAKE(file->line_of[pair->key], pair->line);
	const struct key *key = &keys[pair->key];
	int err = enter_section(file->tenants, pair->section_line);

	if (err)
		return err;
	if (key->is_of_tenant && !pair->section_line)
		return log_usage("'%s' is of one tenant; put it under a line [tenant NAME]",
				 key->name);
	if (!key->is_of_tenant && pair->section_line)
		return log_usage("'%s' is for all tenants; put it before the first section",
				 key->name);
	if (!key->is_list && earlier_line > pair->section_line)
		return log_usage("'%s' is on line %d too; remove one of the two lines", key->name,
				 earlier_line);
	if (!key->is_path)
		unwrap_value(pair->value);
	if (!*pair->value)
		return log_usage("'%s' has no value; give one, or remove the line", key->name);
	return key->set(file->tenants, pair->value);
}

/* Returns what is wrong with it, or NULL. */
static const char *fault_of(const struct grant *grant)
{
	if (!*grant->cgroups && !*grant->each && !grant->gives_own)
		return "this tenant gets nothing; add a key cgroup or each";
	if (*grant->each && (*grant->cgroups || grant->gives_own))
		return "this tenant has both each and cgroup; put them in two sections";
	if (*grant->cgroups && !grant->users.count && !grant->groups.count)
		return "anyone could read this tenant's cgroups; add a key user or group";
	if (grant->burst_ns && !grant->burst_frequency)
		return "this tenant's bursts have no rate; add a key burst-frequency";
	return NULL;
}

int tenants_read_file(struct tenants *tenants, const char *path)
{
	static const struct ini_format format = { .key_count = ARRAY_SIZE(keys),
						  .key_name = key_name,
						  .check_section = check_section,
						  .take = take_pair };
	int err;

	*tenants = (struct tenants){ .socket = DEFAULT_TENANTS_SOCKET,
				     .max_bursts = DEFAULT_MAX_BURSTS };
	err = ini_read_file(path, &format, &(struct tenants_file){ .tenants = tenants });
	if (err < 0)
		return err;
	if (!tenants->count)
		return log_usage("%s has no tenants; add a section [tenant NAME]", path);
	for (struct grant *grant = tenants->grants; grant <= last_grant(tenants); grant++) {
		if (fault_of(grant))
			return log_usage("%s:%d: %s", path, grant->line, fault_of(grant));
		if (grant->burst_frequency && !grant->burst_ns)
			grant->burst_ns = DEFAULT_BURST_NS;
	}
	return tenants->monitor_count ? 0 : add_monitor(tenants, PERFPIN_DEFAULT_NAME);
}

void tenants_release(struct tenants *tenants)
{
	for (size_t i = 0; i < tenants->count; i++) {
		free(tenants->grants[i].users.ids);
		free(tenants->grants[i].groups.ids);
	}
	free(tenants->grants);
	free(tenants->monitors);
}

bool tenants_may_read(const struct tenants *tenants, const char *monitor)
{
	for (size_t i = 0; i < tenants->monitor_count; i++)
		if (streq(tenants->monitors[i], monitor))
			return true;
	return false;
}

size_t grant_home_length(const struct grant *grant, const char *cgroup)
{
	char ancestor[PATH_MAX];

	/* A reader in the root cgroup would get the whole host. */
	if (*cgroup != '/' || !cgroup[1])
		return 0;
	for (const char *end = cgroup; *grant->each && *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(end - cgroup), cgroup);
		if (cgroup_in_scope(ancestor, grant->each))
			return end - cgroup;
	}
	return grant->gives_own ? strlen(cgroup) : 0;
}
