/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/profile.h"

/* The files in view/ that the served page shares with the one that html_write() writes. */
extern const char view_style[], address_script[], call_tree_script[], dom_script[],
	figures_script[], flame_script[], functions_script[], panes_script[], timeline_script[],
	zone_script[];

int html_write(const struct profile *profile, FILE *out);
