// SPDX-License-Identifier: MIT
/* --config: an INI file whose keys are the long flags. */
#include <ctype.h>
#include <ini.h>
#include <strings.h>

#include "base/cpus.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "config/settings.h"
#include "config/typography.h"

#define FORMAT_VERSION 1
#define MAX_LINE       2048
#define MAX_LINES      4096
#define NO_BREAK_SPACE "\xc2\xa0"

/* Only Debian's inih can be told to take lines over 200 bytes, and to leave a quoted ';' alone. */
extern int ini_max_line __attribute__((weak));
extern bool ini_allow_inline_comments __attribute__((weak));

struct config_file {
	struct settings *settings;
	FILE *file;
	const char *path;
	char place[PATH_MAX + 16];
	int line;
	int line_of[SETTINGS]; /* where each setting was last given, or 0 */
	bool has_keys;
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

static const struct setting *find_setting(const char *key)
{
	for_each_row(setting, setting_table)
		if (streq(key, setting->name))
			return setting;
	return NULL;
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
static void warn_of_hidden_setting(const char *comment)
{
	char key[MAX_LINE];
	size_t length;

	if (*comment != ';')
		return;
	length = strcspn(comment + 1, "=:");
	snprintf(key, sizeof(key), "%.*s", (int)length, comment + 1);
	if (*skip_blanks(key) == '/' || (comment[1 + length] && find_setting(plain_key(key))))
		log_warning("'%s' is a comment and has no effect; give each setting its own line, or start the comment with #",
			    comment);
}

static int cut_comment(char *value)
{
	const char *comment = find_comment(value);
	size_t length = comment - value;

	if (*comment == '/')
		return log_usage("'%s' is not a comment; start one with #", comment);
	warn_of_hidden_setting(comment);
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

static int explain_unknown_key(const char *key)
{
	struct nearest nearest = { .typed = key };

	for_each_row(setting, setting_table)
		nearest_consider(&nearest, setting->name);
	nearest_consider(&nearest, "version");
	return log_usage("unknown key '%s'; did you mean '%s'?", key, nearest.best);
}

static int take_setting(struct config_file *config, const struct setting *setting,
			const char *value)
{
	const struct perfpin_cpus *cpus = &config->settings->values.cpus;
	const bool had_all_cpus = !cpus_count(cpus);
	int *earlier_line = &config->line_of[setting - setting_table];
	bool replaces;
	int err;

	/* inih splits "key == value" and "key => value" at the first '='. */
	if (*value == '=' || *value == '>')
		return log_usage("'%s' starts with a stray '%c'; write %s = VALUE", value, *value,
				 setting->name);
	err = settings_set(config->settings, setting, value);
	if (err)
		return err;
	/* Lists of CPUs add up, but "all" replaces a list, and a list replaces "all". */
	replaces =
		streq(setting->name, "cpu") ? had_all_cpus || !cpus_count(cpus) : !setting->is_list;
	if (*earlier_line && replaces)
		log_warning("'%s = %s' replaces the value on line %d; remove one of the two lines",
			    setting->name, value, *earlier_line);
	*earlier_line = config->line;
	return 0;
}

static int take_pair(struct config_file *config, const char *section, const char *key, char *value)
{
	const struct setting *setting = find_setting(key);
	int err;

	if (*section && strcasecmp(section, "monitor") != 0)
		return log_usage("unknown section [%s]; settings go under [monitor], or under no section",
				 section);
	if (!setting && !streq(key, "version"))
		return explain_unknown_key(key);
	err = cut_comment(value);
	if (err)
		return err;
	return setting ? take_setting(config, setting, value) : check_version(value);
}

static int on_pair(void *user, const char *section, const char *key, const char *value)
{
	char section_copy[MAX_LINE], key_copy[MAX_LINE], value_copy[MAX_LINE];
	struct config_file *config = user;

	snprintf(section_copy, sizeof(section_copy), "%s", section);
	snprintf(key_copy, sizeof(key_copy), "%s", key);
	snprintf(value_copy, sizeof(value_copy), "%s", value);
	config->has_keys = true;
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
static int check_section(const char *line)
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
	warn_of_hidden_setting(rest);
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
	config->err = check_section(start);
	if (config->err)
		return NULL;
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
	/* A failed copy or template leaves such a file, and the default scope is the widest. */
	if (!config.err && !config.has_keys)
		log_warning("%s has no settings, and the default scope is the whole host; add a cgroup key, or version = 1 if that is meant",
			    path);
	return config.err;
}
