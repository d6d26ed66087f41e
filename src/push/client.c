// SPDX-License-Identifier: MIT
#include "push/client.h"

#include <dlfcn.h>

#include <curl/curl.h>

#include "base/compress.h"
#include "base/log.h"
#include "base/text.h"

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

static struct answer judge_response(const struct client *client)
{
	struct response response = { .body = client->response, .size = client->response_size };
	curl_off_t retry_after_s = 0;

	curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &response.status);
	curl.easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
	response.retry_after_s = retry_after_s;
	return answer_of_response(&response, client->target->protocol->is_otlp);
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
