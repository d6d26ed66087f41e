// SPDX-License-Identifier: MIT
/* --config: an INI file whose keys are the long flags. */
#include <strings.h>

#include "base/cpus.h"
#include "base/log.h"
#include "config/ini_file.h"
#include "config/settings.h"

struct config_file {
	struct settings *settings;
	int line_of[SETTINGS]; /* where each setting was last given, or 0 */
};

static const char *setting_name(size_t key)
{
	return setting_table[key].name;
}

static int check_section(const char *name)
{
	if (strcasecmp(name, "monitor") != 0)
		return log_usage("unknown section [%s]; settings go under [monitor], or under no section",
				 name);
	return 0;
}

static int take_setting(const struct ini_pair *pair, void *context)
{
	const struct setting *setting = &setting_table[pair->key];
	struct config_file *config = context;
	const struct perfpin_cpus *cpus = &config->settings->values.cpus;
	const bool had_all_cpus = !cpus_count(cpus);
	int *earlier_line = &config->line_of[pair->key];
	bool replaces;
	int err;

	err = settings_set(config->settings, setting, pair->value);
	if (err)
		return err;
	/* Lists of CPUs add up, but "all" replaces a list, and a list replaces "all". */
	replaces =
		streq(setting->name, "cpu") ? had_all_cpus || !cpus_count(cpus) : !setting->is_list;
	if (*earlier_line && replaces)
		log_warning("'%s = %s' replaces the value on line %d; remove one of the two lines",
			    setting->name, pair->value, *earlier_line);
	*earlier_line = pair->line;
	return 0;
}

int settings_read_file(struct settings *settings, const char *path)
{
	static const struct ini_format format = { .key_count = SETTINGS,
						  .key_name = setting_name,
						  .check_section = check_section,
						  .take = take_setting };
	const int pairs =
		ini_read_file(path, &format, &(struct config_file){ .settings = settings });

	/* A failed copy or template leaves such a file, and the default scope is the widest. */
	if (!pairs)
		log_warning("%s has no settings, and the default scope is the whole host; add a cgroup key, or version = 1 if that is meant",
			    path);
	return MIN(pairs, 0);
}
