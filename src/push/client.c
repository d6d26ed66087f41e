// SPDX-License-Identifier: MIT
#include "push/client.h"

#include <dlfcn.h>

#include <curl/curl.h>

#include "base/compress.h"
#include "base/log.h"
#include "base/text.h"
#include "otlp.pb-c.h"

#define HTTP_REQUEST_TIMEOUT   408
#define HTTP_TOO_MANY_REQUESTS 429

#define MAX_RETRY_AFTER_S 3600
#define QUOTED_SIZE	  100 /* how much of the store's own message is shown */

/*
 * libcurl brings some thirty libraries. It is loaded only here, so that every other command starts
 * sooner, and those that run as root carry less.
 */
static struct {
#define DECLARE(name) __typeof__(curl_##name) *name
	DECLARE(easy_init);
	DECLARE(easy_setopt);
	DECLARE(easy_perform);
	DECLARE(easy_getinfo);
	DECLARE(easy_strerror);
	DECLARE(easy_cleanup);
	DECLARE(slist_append);
	DECLARE(slist_free_all);
} curl;

#define LOAD(name) (curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name))

struct client {
	const struct target *target;
	CURL *handle;
	struct curl_slist *headers;
	char error[CURL_ERROR_SIZE];
	size_t response_size;
	char response[4096]; /* its start, which is all of any that we need */
};

static int load_curl(void)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);

	if (library && LOAD(easy_init) && LOAD(easy_setopt) && LOAD(easy_perform) &&
	    LOAD(easy_getinfo) && LOAD(easy_strerror) && LOAD(easy_cleanup) && LOAD(slist_append) &&
	    LOAD(slist_free_all))
		return 0;
	return log_error(-ELIBACC, "cannot load libcurl (%s); install libcurl4", dlerror());
}

static size_t keep_response(char *data, size_t size, size_t count, void *context)
{
	struct client *client = context;
	const size_t kept = MIN(size * count, sizeof(client->response) - client->response_size);

	memcpy(client->response + client->response_size, data, kept);
	client->response_size += kept;
	return size * count;
}

static int is_stopped(void *stop, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
		      curl_off_t sent)
{
	return *(const volatile sig_atomic_t *)stop;
}

int client_new(const struct target *target, const volatile sig_atomic_t *stop, struct client **ret)
{
	AUTO(free_ptr) struct client *client = calloc(1, sizeof(*client));
	int err = load_curl();
	CURL *handle;

	if (err)
		return err;
	handle = client ? curl.easy_init() : NULL;
	if (!handle)
		return log_oom();
	client->target = target;
	client->handle = handle;
	curl.easy_setopt(handle, CURLOPT_URL, target->url);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "perfpin/" PERFPIN_VERSION);
	curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)target->timeout_ms);
	curl.easy_setopt(handle, CURLOPT_SSLCERT, target->tls_cert);
	curl.easy_setopt(handle, CURLOPT_SSLKEY, target->tls_key);
	if (target->tls_ca)
		curl.easy_setopt(handle, CURLOPT_CAINFO, target->tls_ca);
	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, client->error);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_response);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, client);
	curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_stopped);
	curl.easy_setopt(handle, CURLOPT_XFERINFODATA, stop);
	curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
	*ret = TAKE_PTR(client);
	return 0;
}

void client_free(struct client *client)
{
	curl.easy_cleanup(client->handle);
	curl.slist_free_all(client->headers);
	free(client);
}

static int add_header(const char *header, void *context)
{
	struct client *client = context;
	struct curl_slist *longer = curl.slist_append(client->headers, header);

	if (!longer)
		return log_oom();
	client->headers = longer;
	return 0;
}

static int set_headers(struct client *client)
{
	const struct target *target = client->target;
	char content_type[64];
	int err;

	curl.slist_free_all(TAKE_PTR(client->headers));
	snprintf(content_type, sizeof(content_type), "Content-Type: %s",
		 target->protocol->content_type);
	err = add_header(content_type, client);
	if (!err && target->compresses)
		err = add_header("Content-Encoding: gzip", client);
	if (!err)
		err = target_each_header(target, add_header, client);
	curl.easy_setopt(client->handle, CURLOPT_HTTPHEADER, client->headers);
	return err;
}

static int gzip(const void *data, size_t size, char **ret, size_t *ret_size)
{
	FILE *memory = open_memstream(ret, ret_size);
	struct compressor compressor;
	int err;

	if (!memory)
		return -ENOMEM;
	err = compressor_begin(&compressor, WRAPPER_GZIP, Z_DEFAULT_COMPRESSION, memory);
	if (!err) {
		compressor_add(&compressor, data, size);
		compressor_end(&compressor);
	}
	return fclose(memory) || err ? -ENOMEM : 0;
}

/* An error may be text, JSON or a protobuf Status. The printable bytes of any make a message. */
static void quote(char quoted[static QUOTED_SIZE], const char *bytes, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size && length < QUOTED_SIZE - 1; i++)
		if (bytes[i] >= ' ' && bytes[i] <= '~')
			quoted[length++] = bytes[i];
	quoted[length] = '\0';
}

static void read_partial_success(const struct client *client, struct answer *answer)
{
	Otlp__Response *response = otlp__response__unpack(NULL, client->response_size,
							  (const uint8_t *)client->response);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
	char quoted[QUOTED_SIZE];

	if (partial) {
		quote(quoted, partial->error_message, strlen(partial->error_message));
		if (partial->rejected_profiles > 0) {
			answer->delivery = DELIVERY_PARTLY_REFUSED;
			snprintf(answer->reason, sizeof(answer->reason), "%lld of its profiles: %s",
				 (long long)partial->rejected_profiles, quoted);
		} else {
			snprintf(answer->reason, sizeof(answer->reason), "%s", quoted);
		}
	}
	otlp__response__free_unpacked(response, NULL);
}

static struct answer judge_response(const struct client *client)
{
	struct answer answer = { .delivery = DELIVERY_ACCEPTED };
	curl_off_t retry_after_s = 0;
	char quoted[QUOTED_SIZE];
	long status = 0;

	curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
	if (status / 100 == 2) {
		if (client->target->protocol->is_otlp)
			read_partial_success(client, &answer);
		return answer;
	}
	curl.easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
	if (retry_after_s > 0)
		answer.retry_after_ns = MIN(retry_after_s, MAX_RETRY_AFTER_S) * NSEC_PER_SEC;
	if (status / 100 == 5 || status == HTTP_TOO_MANY_REQUESTS || status == HTTP_REQUEST_TIMEOUT)
		answer.delivery = DELIVERY_FAILED;
	else
		answer.delivery = DELIVERY_REFUSED;
	quote(quoted, client->response, client->response_size);
	snprintf(answer.reason, sizeof(answer.reason), "HTTP %ld%s%s", status, *quoted ? ": " : "",
		 quoted);
	return answer;
}

static struct answer failure(const char *reason)
{
	struct answer answer = { .delivery = DELIVERY_FAILED };

	snprintf(answer.reason, sizeof(answer.reason), "%s", reason);
	return answer;
}

struct answer client_post(struct client *client, const void *body, size_t size)
{
	AUTO(free_ptr) char *compressed = NULL;
	CURLcode code;

	if (set_headers(client))
		return failure("cannot read the token or the headers");
	if (client->target->compresses && gzip(body, size, &compressed, &size))
		return failure("out of memory");
	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDS, compressed ?: body);
	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE, (long)size);
	client->response_size = 0;
	code = curl.easy_perform(client->handle);
	if (code != CURLE_OK)
		return failure(*client->error ? client->error : curl.easy_strerror(code));
	return judge_response(client);
}
