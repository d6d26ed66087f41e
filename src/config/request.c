// SPDX-License-Identifier: MIT
#include "config/request.h"

struct perfpin_config request_config(const struct request *request, struct perfpin_config base)
{
	if (request->file)
		settings_apply(request->file, &base);
	settings_apply(request->flags, &base);
	return base;
}
