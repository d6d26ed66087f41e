// SPDX-License-Identifier: MIT
#include "serve/listener.h"

#include <arpa/inet.h>
#include <netdb.h>

#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"

#define MIN_TOKEN 16
#define MAX_TOKEN 1024

DEFINE_RELEASE(free_addresses, struct addrinfo *, freeaddrinfo)

static int read_own_token(const char *path, char **ret)
{
	int err = read_token(path, ret);

	if (err == -EILSEQ ||
	    (!err && *ret && (strlen(*ret) < MIN_TOKEN || strlen(*ret) > MAX_TOKEN)))
		return log_error(-EINVAL,
				 "%s must hold one word of %d to %d ASCII characters; make one with 'head -c 24 /dev/urandom | base64'",
				 path, MIN_TOKEN, MAX_TOKEN);
	if (!err)
		warn_of_public_token(path);
	return err;
}

/* Copies the host of HOST, HOST:PORT or [HOST]:PORT. Returns the rest, or NULL. */
static const char *split_host(const char *text, char host[static NI_MAXHOST])
{
	const bool has_brackets = *text == '[';
	const size_t length = strcspn(text += has_brackets, has_brackets ? "]" : ":");

	if (length >= NI_MAXHOST || (has_brackets && !text[length]))
		return NULL;
	*(char *)mempcpy(host, text, length) = '\0';
	return text + length + has_brackets;
}

static bool is_loopback(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >>
			       IN_CLASSA_NSHIFT ==
		       IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static int resolve(const char *listen, struct addrinfo **ret)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV | AI_PASSIVE,
					.ai_socktype = SOCK_STREAM };
	char host[NI_MAXHOST];
	const char *rest = split_host(listen, host);
	__u64 port;

	if (!rest || *rest != ':' || parse_number(rest + 1, UINT16_MAX, &port) ||
	    getaddrinfo(streq(host, "localhost") ? "127.0.0.1" :
			*host			 ? host :
						   NULL,
			rest + 1, &hints, ret))
		return log_usage("bad address '%s'; give one such as " DEFAULT_LISTEN
				 " or [::1]:9477",
				 listen);
	return 0;
}

static int start_listening(struct listener *listener, const char *given, struct addrinfo *address)
{
	char host[INET6_ADDRSTRLEN + 16], port[8];

	listener->listener =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->listener < 0 ||
	    setsockopt(listener->listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener->listener, address->ai_addr, address->ai_addrlen) ||
	    listen(listener->listener, SOMAXCONN) ||
	    getsockname(listener->listener, address->ai_addr, &address->ai_addrlen) ||
	    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		return log_error(negative_errno(),
				 "cannot listen on %s: %s; give another with --listen", given,
				 strerror(errno));
	snprintf(listener->address, sizeof(listener->address),
		 address->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
	listener->is_loopback = is_loopback(address->ai_addr);
	return 0;
}

int listener_open(struct listener *listener, const struct serve_settings *settings)
{
	const char *listen = settings->listen ?: DEFAULT_LISTEN;
	AUTO(free_addresses) struct addrinfo *address = NULL;
	int err = resolve(listen, &address);

	*listener = (struct listener){ .settings = settings, .listener = -1 };
	if (err)
		return err;
	if (!settings->tls_cert != !settings->tls_key)
		return log_usage(
			"TLS needs a certificate and its key; give both --tls-cert and --tls-key");
	if (settings->token_file && settings->allows_anyone)
		return log_usage("--allow-anyone would make the token useless; keep one of them");
	if (!is_loopback(address->ai_addr) && !settings->token_file && !settings->allows_anyone)
		return log_usage("%s would open the profiles to whoever can reach this host; add --token-file FILE, or else --allow-anyone",
				 listen);
	err = read_own_token(settings->token_file, &listener->token);
	if (err)
		return err;
	err = read_secret(settings->tls_cert, &listener->tls_cert);
	if (err)
		return err;
	err = read_secret(settings->tls_key, &listener->tls_key);
	if (err)
		return err;
	return start_listening(listener, listen, address);
}

void listener_close(struct listener *listener)
{
	close_fd(&listener->listener);
	free(listener->token);
	free(listener->tls_cert);
	free(listener->tls_key);
}

void listener_announce(const struct listener *listener)
{
	if (listener->token && !listener->tls_cert && !listener->is_loopback)
		log_warning(
			"the token crosses the network in the clear; add --tls-cert and --tls-key");
	if (!geteuid())
		log_warning(
			"this parses sampled files as root; run it as a member of the readers group");
	log_info("serving on %s://%s/, which opens the data to %s",
		 listener->tls_cert ? "https" : "http", listener->address,
		 listener->token       ? "whoever has the token" :
		 listener->is_loopback ? "whoever can connect: every user of this host" :
					 "whoever can connect");
}

bool listener_knows_host(const struct listener *listener, const char *header)
{
	const struct words *allowed = &listener->settings->hosts;
	char host[NI_MAXHOST], own[NI_MAXHOST] = "localhost";
	const char *rest = header ? split_host(header, host) : NULL;
	struct in6_addr numeric;
	size_t length;

	if (!rest || !*host ||
	    (*rest && (*rest != ':' || rest[1 + strspn(rest + 1, "0123456789")])))
		return false;
	if (inet_pton(*header == '[' ? AF_INET6 : AF_INET, host, &numeric) == 1)
		return true;
	length = strlen(host);
	length -= host[length - 1] == '.';
	for (size_t i = 0; i < allowed->count; i++)
		if (word_is(host, length, allowed->words[i]))
			return true;
	gethostname(own, sizeof(own) - 1);
	return word_is(host, length, "localhost") || word_is(host, length, own);
}

/* Its running time depends only on the length of offered, so it gives away nothing of the token. */
bool listener_accepts_token(const struct listener *listener, const char *offered)
{
	size_t length, difference;

	if (!listener->token || !offered)
		return !listener->token;
	length = strlen(listener->token);
	difference = length ^ strlen(offered);
	for (size_t i = 0; offered[i]; i++)
		difference |= (unsigned char)(offered[i] ^ listener->token[i % length]);
	return !difference;
}
