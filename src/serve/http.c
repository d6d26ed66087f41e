// SPDX-License-Identifier: MIT
#include "serve/http.h"

#include "base/log.h"
#include "serve/messages.h"

#define PAGE_POLICY                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " \
	"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
/* A flame graph has an inline script. The sandbox keeps it from making requests to this origin. */
#define ANSWER_POLICY                                                             \
	"sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; " \
	"style-src 'unsafe-inline'; img-src data:"

#define refuse(status, ...) (log_info(__VA_ARGS__), (status))

static const char *header_of(const struct exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/*
 * Takes a bearer token, or the password of basic authentication, which is all a browser can send.
 */
static bool offers_token(const struct exchange *exchange, const struct listener *listener)
{
	const char *header = header_of(exchange, MHD_HTTP_HEADER_AUTHORIZATION),
		   *scheme = "Bearer ";
	char *password = NULL;
	bool is_right;

	if (header && strncasecmp(header, scheme, strlen(scheme)) == 0)
		return listener_accepts_token(listener, header + strlen(scheme));
	MHD_free(MHD_basic_auth_get_username_password(exchange->connection, &password));
	is_right = listener_accepts_token(listener, password);
	MHD_free(password);
	return is_right;
}

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *key,
				      size_t key_size, const char *value, size_t value_size)
{
	struct job *job = context;

	/* Parca and Alloy repeat this once for each target of a job that has parameters. */
	if (streq(key, "seconds") && job->request.seconds_ns)
		return MHD_YES;
	if (strlen(key) != key_size || strlen(value ?: "") != value_size)
		job->outcome->err = log_usage("a parameter has a NUL byte, which no name can have");
	else if (*key || value)
		job->outcome->err = http_request_set(&job->request, key, value ?: "");
	return job->outcome->err ? MHD_NO : MHD_YES;
}

static unsigned int status_of(int err)
{
	switch (err) {
	case 0:
		return MHD_HTTP_OK;
	case -EUSAGE:
	case -EINVAL:
		return MHD_HTTP_BAD_REQUEST;
	case -ENOENT:
		return MHD_HTTP_NOT_FOUND;
	case -EAGAIN:
	case -EACCES:
	case -ECONNREFUSED:
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	default:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	}
}

unsigned int exchange_admit(struct exchange *exchange, const struct listener *listener,
			    const struct service *service, const char *method, const char *path)
{
	const char *host = header_of(exchange, MHD_HTTP_HEADER_HOST);
	const char *length = header_of(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
	const struct route *route = route_by_path(path);
	struct job *job = exchange->job;
	int err;

	exchange->has_token = offers_token(exchange, listener);
	exchange->sends_body = streq(method, MHD_HTTP_METHOD_GET);
	if (!listener_knows_host(listener, host))
		return refuse(MHD_HTTP_FORBIDDEN,
			      "'%s' is not a name of this server; use its address, or start it with --allow-host NAME",
			      host ?: "");
	if (!exchange->has_token && !(route && route->needs_no_token))
		return refuse(MHD_HTTP_UNAUTHORIZED,
			      "the token is missing or wrong; send 'Authorization: Bearer TOKEN', or give it as the password");
	if (!exchange->sends_body && !streq(method, MHD_HTTP_METHOD_HEAD))
		return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "this server only reads; use GET");
	if ((length && !streq(length, "0")) ||
	    header_of(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING))
		return refuse(MHD_HTTP_CONTENT_TOO_LARGE,
			      "a request has no body; put parameters in the URL");
	if (!route)
		return refuse(MHD_HTTP_NOT_FOUND,
			      "there is no %s; ask for /, /metrics, /debug/pprof/profile, /profile or /healthz",
			      path);

	http_request_init(&job->request, service, route);
	if (route->text)
		return 0;
	MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, take_parameter,
				    job);
	if (job->outcome->err)
		return status_of(job->outcome->err);
	err = http_request_finish(&job->request);
	return err ? status_of(err) : 0;
}

static void describe_outcome(struct MHD_Response *response, struct outcome *outcome)
{
	AUTO(free_ptr) char *messages = reword_for_http(outcome->messages);
	char *rest = messages ?: outcome->messages;

	if (outcome->to_ns) {
		MHD_add_response_header(response, "Perfpin-From",
					format_exact_time(outcome->from_ns).text);
		MHD_add_response_header(response, "Perfpin-To",
					format_exact_time(outcome->to_ns).text);
	}
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			MHD_add_response_header(response, "Perfpin-Warning",
						after_prefix(line, "perfpin: warning: ") ?: line);
}

static void name_download(struct MHD_Response *response, const struct http_request *request)
{
	char value[MAX_FILE_NAME + 64];

	if (!request->format || !(request->save_as || request->format->is_binary))
		return;
	snprintf(value, sizeof(value), "attachment; filename=\"%s%s\"",
		 request->save_as ?: "perfpin", request->format->suffixes[0] ?: ".txt");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, value);
}

static struct MHD_Response *make_answer(struct job *job)
{
	const struct http_request *request = &job->request;
	const char *text = request->route->text;
	struct MHD_Response *response =
		text ? MHD_create_response_from_buffer(strlen(text), (void *)text,
						       MHD_RESPMEM_PERSISTENT) :
		       MHD_create_response_from_fd64(job->body_size, job->body);

	if (!response)
		return NULL;
	job->body = -1;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				request->route->media_type ?: request->format->media_type);
	MHD_add_response_header(response, "Content-Security-Policy",
				text ? PAGE_POLICY : ANSWER_POLICY);
	name_download(response, request);
	describe_outcome(response, job->outcome);
	return response;
}

/* The caller frees the result, which is NULL when out of memory. */
static char *explain_refusal(const struct exchange *exchange, unsigned int status)
{
	const struct outcome *outcome = exchange->job->outcome;
	char *text;

	/* A monitor's problems name cgroups and paths, so they need the token. */
	if (!exchange->has_token && status >= MHD_HTTP_INTERNAL_SERVER_ERROR)
		return strdup("unhealthy\n");
	if (*outcome->messages)
		return reword_for_http(outcome->messages);
	if (asprintf(&text, "perfpin: cannot answer: %s; try again\n", strerror(-outcome->err)) < 0)
		return NULL;
	return text;
}

static struct MHD_Response *make_refusal(const struct exchange *exchange, unsigned int status)
{
	AUTO(free_ptr) char *text = explain_refusal(exchange, status);
	struct MHD_Response *response;

	if (!text)
		return NULL;
	response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
	if (!response)
		return NULL;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; charset=utf-8");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED) {
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					"Bearer realm=\"perfpin\"");
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					"Basic realm=\"perfpin\"");
	}
	return response;
}

enum MHD_Result exchange_respond(struct exchange *exchange, unsigned int status)
{
	struct MHD_Response *response;
	enum MHD_Result result;

	status = status ?: status_of(exchange->job->outcome->err);
	response =
		status == MHD_HTTP_OK ? make_answer(exchange->job) : make_refusal(exchange, status);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
	result = MHD_queue_response(exchange->connection, status, response);
	MHD_destroy_response(response);
	return result;
}
