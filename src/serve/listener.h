/* SPDX-License-Identifier: MIT */
/* Where the server listens, and whom it lets in. */
#pragma once

#include "serve/serve.h"

struct listener {
	const struct serve_settings *settings;
	int listener;
	char address[80];
	bool is_loopback;
	char *token; /* these three are NULL unless given */
	char *tls_cert;
	char *tls_key;
};

/* Logs its failures. Close it even then. */
int listener_open(struct listener *listener, const struct serve_settings *settings);
void listener_close(struct listener *listener);

/* Says where, and to whom, the data is now open. */
void listener_announce(const struct listener *listener);

/* Whether a Host header names this server. Any other name could be a web page's, rebound to it. */
bool listener_knows_host(const struct listener *listener, const char *header);

/* offered may be NULL. */
bool listener_accepts_token(const struct listener *listener, const char *offered);
