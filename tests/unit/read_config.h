/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/mman.h>

#include "config/settings.h"
#include "logged.h"
#include "unit.h"

/* Reads text as a configuration file, over the defaults. Messages go to logged_text. */
static inline int read_config(const char *text, size_t size, struct perfpin_config *config)
{
	AUTO(close_fd) int file = memfd_create("config", 0);
	struct settings settings = {};
	char path[32];
	int err;

	assert_int_equal(write(file, text, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	err = WITH_LOG(settings_read_file(&settings, path));
	*config = config_defaults();
	settings_apply(&settings, config);
	return err;
}
