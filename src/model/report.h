/* SPDX-License-Identifier: MIT */
/* Fills profiles from a source. Functions here log their failures. */
#pragma once

#include "model/profile.h"
#include "query/source.h"

/* Adds the selected samples to profiles. Call source_focus() first. */
int source_gather(struct source *source, const struct selector *selector,
		  struct profiles *profiles);

/* Adds the samples that the profiles are compared with. The source can be closed afterwards. */
int source_gather_base(struct source *source, struct selector *selector, struct profiles *profiles);

/* Sets up an empty profile, for an interval that ends where it begins. */
int source_gather_nothing(struct source *source, const struct selector *selector,
			  struct profiles *profiles);
