// SPDX-License-Identifier: MIT
/* A file either gets an error message, or gives settings within their limits. */
#include "config/filter.h"
#include "config/settings.h"
#include "fuzz.h"

FUZZ(data, size)
{
	AUTO(close_fd) int file = file_of(data, size);
	struct perfpin_config config = config_defaults();
	struct settings settings = {};
	struct filter filter;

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
