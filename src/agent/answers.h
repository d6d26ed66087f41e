/* SPDX-License-Identifier: MIT */
/* What a monitor's readers get through the agent's socket: its maps, and files of the cache. */
#pragma once

#include "agent/socket.h"
#include "config/request.h"

/* With may_defer, a request for symbols that are missing gets no reply, and false is returned. */
bool answer_reader(const struct request *request, struct peer *peer, struct handoff message,
		   bool may_defer);
