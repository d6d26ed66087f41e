/* SPDX-License-Identifier: MIT */
/* Filling profiles from a source. Functions here log their failures. */
#pragma once

#include "model/profile.h"
#include "query/source.h"

/* Adds to profiles what the query selects. */
int source_gather(struct source *source, const struct query *query, struct profiles *profiles);

/* For an interval that ends where it begins. */
int source_gather_nothing(struct source *source, struct query query, struct profiles *profiles);
