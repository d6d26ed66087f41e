// SPDX-License-Identifier: MIT
/* Tests the compiler's messages. tests/agree runs compiled filters in the kernel. */
#include "config/filter.h"

#include "base/log.h"
#include "logged.h"
#include "unit.h"

static int compile(const char *text)
{
	struct perfpin_config config = {};
	struct filter filter;

	snprintf(config.filter, sizeof(config.filter), "%s", text);
	return WITH_LOG(filter_compile(&config, &filter));
}

TEST(a_mistake_gets_its_column_and_a_fix)
{
	const struct {
		const char *text, *expected;
	} mistakes[] = {
		{ "cpu == 1 && pdi == 2",
		  "column 13, 'pdi == 2': unknown field; did you mean pid?" },
		{ "address > 1", "did you mean addr?" },
		{ "cpu = 1", "column 5, '= 1': write ==" },
		{ "cpu == 1 & cpu == 2", "column 10, '& cpu == 2': write &&" },
		{ "cpu == 1 and cpu == 2", "column 10, 'and cpu == 2': && or || is missing" },
		{ "cpu ==", "column 7, its end: a value is missing" },
		{ "cpu", "after cpu comes ==" },
		{ "cpu == -1", "cpu is a number" },
		{ "cpu == 18446744073709551616", "cpu is a number of up to 64 bits" },
		{ "cpu == 1*", "cpu is a number" },
		{ "cpu in 1", "'(' is missing" },
		{ "cpu in ()", "a value is missing" },
		{ "cpu in (1 2)", "column 11, '2)': ')' is missing" },
		{ "(cpu == 1", "its end: ')' is missing" },
		{ "cpu == 1)", "left over" },
		{ "cpu == 1 || !", "a comparison is missing" },
		{ "comm < a", "comm has no order" },
		{ "comm == 'größe' || comm == \"a", "column 28, '\"a': the closing \" is missing" },
		{ "comm == a*b", "'*' can only end a name" },
		{ "mode == idle", "mode is user or kernel" },
		{ "uid == no-such-user", "there is no such user" },
	};

	for_each_row(mistake, mistakes) {
		assert_int_equal(compile(mistake->text), -EUSAGE);
		assert_non_null(strstr(logged_text, mistake->expected));
		assert_string_equal(strchr(logged_text, '\n'), "\n");
	}
}

TEST(the_limits_are_where_the_manual_puts_them)
{
	char text[PERFPIN_FILTER_SIZE] = "cpu in (0", *end = strchr(text, '\0');

	for (int i = 1; i < 64; i++)
		end += sprintf(end, ",%d", i);
	sprintf(end, ")");
	assert_int_equal(compile(text), 0);
	sprintf(end, ",64)");
	assert_int_equal(compile(text), -EUSAGE);
	assert_non_null(strstr(logged_text, "more than 64 comparisons"));

	memset(text, '(', sizeof(text) - 1);
	assert_int_equal(compile(text), -EUSAGE);
	assert_non_null(strstr(logged_text, "column 33"));
}

TEST(any_text_compiles_or_is_refused)
{
	const char *const words[] = { "cpu", "comm", "mode", "user", "==",	"<",  "in",
				      "(",   ")",    ",",    "!",    "&&",	"||", "1",
				      "'",   "\\",   "*",    " ",    "cpu == 1" };
	unsigned int compiled = 0;
	__u64 seed = 10;

	for (int attempt = 0; attempt < 5000; attempt++) {
		char text[128] = "", *end = text;
		int err;

		for (__u64 count = 1 + next_random(&seed) % 8; count; count--)
			end = stpcpy(end, words[next_random(&seed) % ARRAY_SIZE(words)]);
		err = compile(text);
		assert_true(err ? err == -EUSAGE && *logged_text : !*logged_text);
		compiled += !err;
	}
	assert_true(compiled > 10);
}

RUN_TESTS()
