// SPDX-License-Identifier: MIT
#include "config/ini_file.h"

#include <ctype.h>
#include <ini.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "config/typography.h"

#define FORMAT_VERSION 1
#define MAX_LINE       2048
#define MAX_LINES      4096
#define NO_BREAK_SPACE "\xc2\xa0"

/* Only Debian's inih can be told to take lines over 200 bytes, and to leave a quoted ';' alone. */
extern int ini_max_line __attribute__((weak));
extern bool ini_allow_inline_comments __attribute__((weak));

struct config_file {
	const struct ini_format *format;
	void *context;
	FILE *file;
	const char *path;
	char place[PATH_MAX + 16];
	int line;
	int section_line;
	int pairs;
	int err;
};

/* Keys ignore case, and may be spelled like flags (--max-cgroups) or variables (max_cgroups). */
static const char *plain_key(char *key)
{
	unwrap_value(key);
	replace_lookalikes(key);
	for (char *letter = key; *letter; letter++)
		*letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
	return key + strspn(key, "-");
}

static int find_key(const struct ini_format *format, const char *key)
{
	for (size_t i = 0; i < format->key_count; i++)
		if (streq(key, format->key_name(i)))
			return (int)i;
	return -ENOENT;
}

/* Returns the '#', ';' or "// " that follows a blank outside quotes, or else the end of value. */
static const char *find_comment(const char *value)
{
	const char *at = skip_blanks(value);

	if (strchr("#;", *at))
		return at;
	while (*at) {
		const char *next = skip_blanks(at);
		/* A quote within a word is an apostrophe. */
		bool opens = quote_length(at) && (at == value || !isalnum((unsigned char)at[-1]));

		if (next > at && (strchr("#;", *next) || after_prefix(next, "// ")))
			return next;
		if (opens && closing_quote(at))
			at = closing_quote(at);
		at++;
	}
	return at;
}

/* Some people separate settings with ';'. If that hides the only cgroup, the scope is the host. */
static void warn_of_hidden_setting(const struct ini_format *format, const char *comment)
{
	char key[MAX_LINE];
	size_t length;

	if (*comment != ';')
		return;
	length = strcspn(comment + 1, "=:");
	snprintf(key, sizeof(key), "%.*s", (int)length, comment + 1);
	if (*skip_blanks(key) == '/' ||
	    (comment[1 + length] && find_key(format, plain_key(key)) >= 0))
		log_warning("'%s' is a comment and has no effect; give each setting its own line, or start the comment with #",
			    comment);
}

static int cut_comment(const struct ini_format *format, char *value)
{
	const char *comment = find_comment(value);
	size_t length = comment - value;

	if (*comment == '/')
		return log_usage("'%s' is not a comment; start one with #", comment);
	warn_of_hidden_setting(format, comment);
	while (length && isspace((unsigned char)value[length - 1]))
		length--;
	value[length] = '\0';
	return 0;
}

static int check_version(char *value)
{
	__u64 version;

	unwrap_value(value);
	if (parse_number(value, UINT32_MAX, &version) || !version)
		return log_usage("bad version '%s'; write version = %d", value, FORMAT_VERSION);
	if (version > FORMAT_VERSION)
		return log_usage("this perfpin reads version %d of the format, not '%s'; upgrade it",
				 FORMAT_VERSION, value);
	return 0;
}

static int explain_unknown_key(const struct ini_format *format, const char *key)
{
	struct nearest nearest = { .typed = key };

	for (size_t i = 0; i < format->key_count; i++)
		nearest_consider(&nearest, format->key_name(i));
	nearest_consider(&nearest, "version");
	return log_usage("unknown key '%s'; did you mean '%s'?", key, nearest.best);
}

static int take_pair(struct config_file *config, const char *section, const char *key, char *value)
{
	const struct ini_format *format = config->format;
	const int index = find_key(format, key);
	int err = *section ? format->check_section(section) : 0;

	if (err)
		return err;
	if (index < 0 && !streq(key, "version"))
		return explain_unknown_key(format, key);
	err = cut_comment(format, value);
	if (err)
		return err;
	if (index < 0)
		return check_version(value);
	/* inih splits "key == value" and "key => value" at the first '='. */
	if (*value == '=' || *value == '>')
		return log_usage("'%s' starts with a stray '%c'; write %s = VALUE", value, *value,
				 key);
	return format->take(&(struct ini_pair){ .key = index,
						.value = value,
						.line = config->line,
						.section_line = config->section_line },
			    config->context);
}

static int on_pair(void *user, const char *section, const char *key, const char *value)
{
	char section_copy[MAX_LINE], key_copy[MAX_LINE], value_copy[MAX_LINE];
	struct config_file *config = user;

	snprintf(section_copy, sizeof(section_copy), "%s", section);
	snprintf(key_copy, sizeof(key_copy), "%s", key);
	snprintf(value_copy, sizeof(value_copy), "%s", value);
	config->pairs++;
	trim_blanks(section_copy);
	key_copy[find_comment(key) - key] = '\0';
	config->err = take_pair(config, section_copy, plain_key(key_copy), value_copy);
	return !config->err;
}

static void set_place(struct config_file *config, int line)
{
	config->line = line;
	snprintf(config->place, sizeof(config->place), "%s:%d", config->path, line);
}

/* Text pasted from a web page has no-break spaces. Those after a quote may belong to a name. */
static void plain_spaces(char *line)
{
	for (char *space;
	     (space = strstr(line, NO_BREAK_SPACE)) && space < line + strcspn(line, "\"'");) {
		*space = ' ';
		memmove(space + 1, space + 2, strlen(space + 2) + 1);
	}
}

/* inih would silently ignore a setting that is inside a section's brackets, or after them. */
static int check_section(struct config_file *config, const char *line)
{
	const char *closing = *line == '[' ? strchr(line, ']') : NULL, *rest;

	if (!closing)
		return 0;
	if (line + strcspn(line, "=:") < closing)
		return log_usage("%.*s is not a section; write the setting without brackets",
				 (int)(closing + 1 - line), line);
	rest = skip_blanks(closing + 1);
	if (!strchr("#;", *rest))
		return log_usage(
			"there is text after the section's name; give it a line of its own");
	warn_of_hidden_setting(config->format, rest);
	config->section_line = config->line;
	return 0;
}

/* Reads lines for inih, which takes an indented line for a continuation, and splits a long one. */
static char *next_line(char *line, int size, void *stream)
{
	struct config_file *config = stream;
	const char *start;
	int length = 0, c;

	if (config->err || feof(config->file) || ferror(config->file))
		return NULL;
	set_place(config, config->line + 1);
	while ((c = getc(config->file)) != EOF && c != '\n' && c != '\r') {
		if (!c) {
			config->err = log_usage("this is not text; save the file as UTF-8");
			return NULL;
		}
		if (length + 2 >= size) {
			config->err =
				log_usage("the line is longer than %d bytes; shorten it", length);
			return NULL;
		}
		line[length++] = (char)c;
	}
	if (c == '\r' && (c = getc(config->file)) != '\n')
		ungetc(c, config->file);
	if (config->line > MAX_LINES) {
		config->err =
			log_usage("too many lines for a configuration; is this the right file?");
		return NULL;
	}
	line[length] = '\0';
	plain_spaces(line);
	start = skip_blanks(line);
	config->err = check_section(config, start);
	if (config->err)
		return NULL;
	return memmove(line, start, strlen(start) + 1);
}

int ini_read_file(const char *path, const struct ini_format *format, void *context)
{
	AUTO(close_file) FILE *file = fopen(path, "re");
	struct config_file config = {
		.format = format, .context = context, .file = file, .path = path
	};
	int bad_line;

	if (!file)
		return log_errno(negative_errno(), "cannot open the configuration %s", path);
	if (&ini_max_line)
		ini_max_line = MAX_LINE;
	if (&ini_allow_inline_comments)
		ini_allow_inline_comments = false;
	log_set_context(config.place);
	bad_line = ini_parse_stream(next_line, &config, on_pair, &config);
	if (bad_line && !config.err) {
		set_place(&config, bad_line);
		config.err =
			log_usage("not a setting; write KEY = VALUE, or start a comment with #");
	}
	log_set_context(NULL);
	if (!config.err && ferror(file))
		return log_errno(negative_errno(), "cannot read the configuration %s", path);
	return config.err ?: config.pairs;
}
