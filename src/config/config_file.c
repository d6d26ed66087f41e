// SPDX-License-Identifier: MIT
/* --config: an INI file whose keys are the long flags. */
#include <ctype.h>
#include <ini.h>
#include <strings.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "config/settings.h"

#define FORMAT_VERSION "1"
#define MAX_LINE       2048
#define MAX_LINES      4096
#define NO_BREAK_SPACE "\xc2\xa0"
#define UTF8_BOM       "\xef\xbb\xbf"

/* Only Debian's inih can be told to take lines over 200 bytes, and to leave a quoted ';' alone. */
extern int ini_max_line __attribute__((weak));
extern bool ini_allow_inline_comments __attribute__((weak));

struct config_file {
	struct settings *settings;
	FILE *file;
	const char *path;
	char place[PATH_MAX + 16];
	int line;
	int err;
};

static char *trim(char *text)
{
	char *end = strchr(text, '\0');

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

static void cut_comment(char *value)
{
	char quote = '\0', *at;

	for (at = value; *at; at++) {
		if (quote && *at == '\\' && at[1])
			at++;
		else if (*at == quote)
			quote = '\0';
		else if (!quote && strchr("\"'", *at) && strchr(at + 1, *at))
			quote = *at;
		else if (!quote && strchr("#;", *at) &&
			 (at == value || isblank((unsigned char)at[-1])))
			break;
	}
	*at = '\0';
}

/* Returns the value without its comment, and without quotes that enclose all of it. */
static char *plain_value(char *value)
{
	char *close;

	cut_comment(value);
	value = trim(value);
	close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	if (!close || close[1])
		return value;
	*close = '\0';
	return trim(value + 1);
}

static int take_setting(struct config_file *config, const char *section, char *key, char *value)
{
	struct nearest nearest = { .typed = key };

	if (*section && strcasecmp(section, "monitor") != 0)
		return log_usage("unknown section [%s]; settings go under [monitor], or under no section",
				 section);
	for (char *letter = key; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (streq(key, "version"))
		return streq(value, FORMAT_VERSION) ?
			       0 :
			       log_usage("this perfpin reads version " FORMAT_VERSION
					 " of the format, not '%s'; upgrade it",
					 value);
	for_each_row(setting, setting_table) {
		if (streq(key, setting->name))
			return settings_set(config->settings, setting, value);
		nearest_consider(&nearest, setting->name);
	}
	return log_usage("unknown key '%s'; did you mean '%s'?", key, nearest.best);
}

static int on_pair(void *user, const char *section, const char *key, const char *value)
{
	char section_copy[MAX_LINE], key_copy[MAX_LINE], value_copy[MAX_LINE];
	struct config_file *config = user;

	snprintf(section_copy, sizeof(section_copy), "%s", section);
	snprintf(key_copy, sizeof(key_copy), "%s", key);
	snprintf(value_copy, sizeof(value_copy), "%s", value);
	config->err = take_setting(config, trim(section_copy), plain_value(key_copy),
				   plain_value(value_copy));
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

/* inih would silently ignore such text. */
static bool has_text_after_section(const char *line)
{
	const char *rest = *line == '[' ? strchr(line, ']') : NULL;

	return rest && !strchr("#;", rest[1 + strspn(rest + 1, " \t")]);
}

/* Reads lines for inih, which would take an indented line for a continuation, and split a long one.
 */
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
	start = after_prefix(line, UTF8_BOM) ?: line;
	start += strspn(start, " \t");
	if (has_text_after_section(start)) {
		config->err = log_usage(
			"there is text after the section's name; give it a line of its own");
		return NULL;
	}
	return memmove(line, start, strlen(start) + 1);
}

int settings_read_file(struct settings *settings, const char *path)
{
	AUTO(close_file) FILE *file = fopen(path, "re");
	struct config_file config = { .settings = settings, .file = file, .path = path };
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
	return config.err;
}
