/* SPDX-License-Identifier: MIT */
/* The listening socket, and the checks of a client's token and Host header. */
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

/* Logs its failures. Call listener_close() even after one. */
int listener_open(struct listener *listener, const struct serve_settings *settings);
void listener_close(struct listener *listener);

/* Logs the server's address, and who can now read the data. */
void listener_announce(const struct listener *listener);

/* Whether a Host header names this server. Refusing other names stops DNS rebinding. */
bool listener_knows_host(const struct listener *listener, const char *header);

/* offered may be NULL. */
bool listener_accepts_token(const struct listener *listener, const char *offered);
