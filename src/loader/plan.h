/* SPDX-License-Identifier: MIT */
/*
 * Checks the settings and turns them into a monitor's description, before anything is loaded. These
 * functions log what is wrong.
 */
#pragma once

#include "config/request.h"
#include "loader/monitor.h"

/* Fills monitor->meta and monitor->banks. */
int plan_new(const struct request *request, const struct perfpin_config *config,
	     struct monitor *monitor);

/* Updates monitor->meta. Fails if the new settings need maps of another size or layout. */
int plan_upgrade(const struct request *request, const struct perfpin_config *config,
		 struct monitor *monitor);

/* Warns of selected cgroups that do not exist: they may be created later, or be mistyped. */
void plan_warn_of_absent_cgroups(const struct perfpin_config *config);
