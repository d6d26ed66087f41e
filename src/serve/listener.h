/* SPDX-License-Identifier: MIT */
/* Where the server listens, and whom it lets in. */
#pragma once

#include "serve/serve.h"

struct gate {
	const struct serve_settings *settings;
	int listener;
	char address[80];
	bool is_loopback;
	char *token; /* these three are NULL unless given */
	char *tls_cert;
	char *tls_key;
};

/* Logs its failures. Close it even then. */
int gate_open(struct gate *gate, const struct serve_settings *settings);
void gate_close(struct gate *gate);

/* Says where, and to whom, the data is now open. */
void gate_announce(const struct gate *gate);

/* Whether a Host header names this server. Any other name could be a web page's, rebound to it. */
bool gate_knows_host(const struct gate *gate, const char *header);

/* offered may be NULL. */
bool gate_accepts_token(const struct gate *gate, const char *offered);
