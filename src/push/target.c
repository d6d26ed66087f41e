// SPDX-License-Identifier: MIT
#include "push/target.h"

#include <ctype.h>
#include <strings.h>

#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"
#include "formats/exporters.h"

#define DEFAULT_TIMEOUT_MS 10000

static const struct protocol otlp = {
	.name = "otlp",
	.path = "/v1development/profiles",
	.content_type = "application/x-protobuf",
	.write = otlp_write_samples,
	.is_otlp = true,
};

static const struct protocol pyroscope = {
	.name = "pyroscope",
	.path = "/push.v1.PusherService/Push",
	.content_type = "application/proto",
	.write = pyroscope_write_samples,
};

/* OpenTelemetry takes an empty variable for one that is not set. */
static const char *variable(const char *prefix, const char *name)
{
	char full[64];
	const char *value;

	snprintf(full, sizeof(full), "%s%s", prefix, name);
	value = getenv(full);
	return value && *value ? value : NULL;
}

static const char *exporter_variable(const struct target *target, const char *name)
{
	if (!target->protocol->is_otlp)
		return NULL;
	return variable("OTEL_EXPORTER_OTLP_PROFILES_", name) ?:
								variable("OTEL_EXPORTER_OTLP_", name);
}

static char *join(struct target *target, const char *a, const char *b, const char *c)
{
	char *text = arena_allocate(&target->text, strlen(a) + strlen(b) + strlen(c) + 1);

	if (text)
		stpcpy(stpcpy(stpcpy(text, a), b), c);
	return text;
}

static int set_url(struct target *target, const char *given, bool is_whole)
{
	const char *path = target->protocol->path;
	char *base = join(target, given, "", "");
	size_t length;

	if (!base)
		return log_oom();
	if (strncasecmp(given, "http://", 7) != 0 && strncasecmp(given, "https://", 8) != 0)
		return log_usage("the URL must begin with http:// or https://");
	for (length = strlen(base); base[length - 1] == '/'; length--)
		base[length - 1] = '\0';
	is_whole |= strchr(base, '?') ||
		    (length > strlen(path) && streq(base + length - strlen(path), path));
	target->url = is_whole ? given : join(target, base, path, "");
	return target->url ? 0 : log_oom();
}

static int choose_protocol(struct target *target)
{
	const struct push_settings *settings = target->settings;
	const char *whole = variable("OTEL_EXPORTER_OTLP_PROFILES_", "ENDPOINT");
	const char *base = variable("OTEL_EXPORTER_OTLP_", "ENDPOINT");

	if (settings->otlp && settings->pyroscope)
		return log_usage("give either --otlp or --pyroscope; run a push for each store");
	target->protocol = settings->pyroscope ? &pyroscope : &otlp;
	if (settings->otlp || settings->pyroscope)
		return set_url(target, settings->otlp ?: settings->pyroscope, false);
	if (whole || base)
		return set_url(target, whole ?: base, whole);
	return log_usage("say where to push: give --otlp URL or --pyroscope URL");
}

static void decode_percents(char *text)
{
	char *to = text;

	for (; *text; text++) {
		if (*text == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*to++ = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			*to++ = *text;
		}
	}
	*to = '\0';
}

typedef int pair_fn(struct target *target, const char *key, const char *value, void *context);

/* Parses KEY=VALUE,KEY=VALUE with percent-encoded values. No message shows one: it may be secret. */
static int each_pair(struct target *target, const char *name, const char *list, pair_fn *visit,
		     void *context)
{
	char *rest = join(target, list ?: "", "", ""), *pair;
	int err = rest ? 0 : log_oom();

	while (!err && (pair = strsep(&rest, ","))) {
		char *value = pair, *key = text_trim(strsep(&value, "="));

		if (!*key && !value)
			continue;
		if (!*key || !value)
			return log_usage("bad $%s; write KEY=VALUE,KEY=VALUE", name);
		value = text_trim(value);
		decode_percents(value);
		err = visit(target, key, value, context);
	}
	return err;
}

static bool is_header(const char *text)
{
	const size_t name_length = strcspn(text, ":");

	for (size_t i = 0; text[i]; i++)
		if (i < name_length ? !isgraph((unsigned char)text[i]) :
				      iscntrl((unsigned char)text[i]) && text[i] != '\t')
			return false;
	return name_length && text[name_length];
}

static int add_header(struct target *target, const char *name, const char *value, void *context)
{
	const char *header = join(target, name, ": ", value);

	if (!header)
		return log_oom();
	if (!is_header(header))
		return log_usage(
			"$OTEL_EXPORTER_OTLP_HEADERS has a control character, or a blank in a name; remove it");
	return words_add(&target->headers, header);
}

static int add_attribute(struct target *target, const char *key, const char *value, void *context)
{
	char *text_key = arena_allocate(&target->text, ESCAPED_SIZE(strlen(key)));
	char *text_value = arena_allocate(&target->text, ESCAPED_SIZE(strlen(value)));

	if (!text_key || !text_value)
		return log_oom();
	return report_options_add_attribute(context, text_escape(text_key, key),
					    text_escape(text_value, value));
}

static int read_transport(struct target *target)
{
	const char *protocol = exporter_variable(target, "PROTOCOL");
	const char *compression = exporter_variable(target, "COMPRESSION") ?: "gzip";
	const char *timeout = exporter_variable(target, "TIMEOUT");

	if (protocol && strcasecmp(protocol, "http/protobuf") != 0)
		return log_usage("$OTEL_EXPORTER_OTLP_PROTOCOL is '%s', but perfpin speaks only http/protobuf; unset it, and give the HTTP port (usually 4318)",
				 protocol);
	target->compresses = strcasecmp(compression, "gzip") == 0;
	if (!target->compresses && strcasecmp(compression, "none") != 0)
		return log_usage("bad $OTEL_EXPORTER_OTLP_COMPRESSION '%s'; give gzip or none",
				 compression);
	target->timeout_ms = DEFAULT_TIMEOUT_MS;
	if (timeout && parse_number(timeout, INT32_MAX, &target->timeout_ms))
		return log_usage("bad $OTEL_EXPORTER_OTLP_TIMEOUT '%s'; give milliseconds",
				 timeout);
	return 0;
}

static int choose_tls_files(struct target *target)
{
	const struct push_settings *settings = target->settings;
	const char *const *paths[] = { &target->tls_ca, &target->tls_cert, &target->tls_key };

	target->tls_ca = settings->tls_ca ?: exporter_variable(target, "CERTIFICATE");
	target->tls_cert = settings->tls_cert ?: exporter_variable(target, "CLIENT_CERTIFICATE");
	target->tls_key = settings->tls_key ?: exporter_variable(target, "CLIENT_KEY");
	for_each_row(path, paths)
		if (**path && access(**path, R_OK))
			return log_errno(negative_errno(), "cannot read %s", **path);
	return 0;
}

static int ignore_header(const char *header, void *context)
{
	return 0;
}

int target_init(struct target *target, const struct push_settings *settings,
		struct report_options *options)
{
	int err;

	target->settings = settings;
	err = choose_protocol(target);
	if (err)
		return err;
	err = read_transport(target);
	if (err)
		return err;
	err = choose_tls_files(target);
	if (err)
		return err;
	err = each_pair(target, "OTEL_EXPORTER_OTLP_HEADERS", exporter_variable(target, "HEADERS"),
			add_header, NULL);
	if (err)
		return err;
	err = each_pair(target, "OTEL_RESOURCE_ATTRIBUTES", getenv("OTEL_RESOURCE_ATTRIBUTES"),
			add_attribute, options);
	if (err)
		return err;
	/* Read the files once now, so that a mistake in one ends the command at once. */
	err = target_each_header(target, ignore_header, NULL);
	if (!err)
		warn_of_public_token(settings->token_file);
	return err;
}

void target_release(struct target *target)
{
	free(target->headers.words);
	arena_clear(&target->text);
}

static int visit_token(const char *path, int (*visit)(const char *header, void *context),
		       void *context)
{
	AUTO(free_ptr) char *token = NULL;
	AUTO(free_ptr) char *header = NULL;
	int err = read_token(path, &token);

	if (err == -EILSEQ)
		return log_error(-EINVAL,
				 "%s must hold only the token, one word of ASCII characters; for other schemes than Bearer, use --header-file",
				 path);
	if (err || !token)
		return err;
	if (asprintf(&header, "Authorization: Bearer %s", token) < 0) {
		header = NULL;
		return log_oom();
	}
	return visit(header, context);
}

static int visit_header_file(const char *path, int (*visit)(const char *header, void *context),
			     void *context)
{
	AUTO(free_ptr) char *text = NULL;
	int err = read_secret(path, &text);
	char *rest = text, *line;

	for (int number = 1; !err && (line = strsep(&rest, "\n")); number++) {
		line = text_trim(line);
		if (!*line || *line == '#')
			continue;
		if (!is_header(line))
			return log_error(-EINVAL, "%s:%d: not a header; write 'Name: value'", path,
					 number);
		err = visit(line, context);
	}
	return err;
}

int target_each_header(const struct target *target, int (*visit)(const char *header, void *context),
		       void *context)
{
	int err = visit_token(target->settings->token_file, visit, context);

	if (!err)
		err = visit_header_file(target->settings->header_file, visit, context);
	for (size_t i = 0; !err && i < target->headers.count; i++)
		err = visit(target->headers.words[i], context);
	return err;
}
