/* SPDX-License-Identifier: MIT */
/* From settings to the description of a monitor, before anything is loaded. Logs what is wrong. */
#pragma once

#include "config/request.h"
#include "loader/monitor.h"

/* Fills monitor->meta and monitor->banks. */
int plan_new(const struct request *request, const struct perfpin_config *config,
	     struct monitor *monitor);

/* Changes monitor->meta, unless the settings need other maps than it has. */
int plan_upgrade(const struct request *request, const struct perfpin_config *config,
		 struct monitor *monitor);

/* Warns of selected cgroups that do not exist: they may be to come, or mistyped. */
void plan_warn_of_absent_cgroups(const struct perfpin_config *config);
