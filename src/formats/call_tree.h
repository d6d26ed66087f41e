/* SPDX-License-Identifier: MIT */
#pragma once

#include "model/profile.h"

/* Writes the JSON that the web view reads. It has no '<', so it can stand inside a <script>. */
int call_tree_write(const struct profile *profile, FILE *out);
