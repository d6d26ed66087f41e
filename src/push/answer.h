/* SPDX-License-Identifier: MIT */
/* What a store's HTTP response says of a batch. */
#pragma once

#include <linux/types.h>

#include "base/base.h"

enum delivery {
	DELIVERY_ACCEPTED,
	DELIVERY_PARTLY_REFUSED,
	DELIVERY_REFUSED, /* sending it again would not help */
	DELIVERY_FAILED,  /* it may succeed later, and may also have arrived */
};

struct answer {
	enum delivery delivery;
	__u64 retry_after_ns; /* or 0 */
	char reason[512];
};

struct response {
	long status;
	__s64 retry_after_s;
	const char *body; /* its start will do */
	size_t size;
};

struct answer answer_of_response(const struct response *response, bool is_otlp);
