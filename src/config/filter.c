// SPDX-License-Identifier: MIT
/*
 * A recursive descent parser that emits tests in the order of the text, and backpatches their
 * jumps: a subexpression leaves its jump targets unset, and the operator after it fills them in.
 */
#include "config/filter.h"

#include <ctype.h>
#include <pwd.h>
#include <strings.h>

#include "base/cgroups.h"
#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "config/filter_tokens.h"

#define MAX_NESTING  32
#define MAX_PATTERNS 63 /* the other bit is FILTER_IN_SCOPE */

/* A set of jumps that have no target yet. Bit N stands for that jump of test N. */
struct jumps {
	__u64 on_true;
	__u64 on_false;
};

/* The jumps that leave a subexpression when it is true, and when it is false. */
struct exits {
	struct jumps holds;
	struct jumps fails;
};

struct compiler {
	struct tokens tokens;
	struct filter filter;
	unsigned int patterns;
	unsigned int nesting;
};

struct field {
	const char *name;
	enum filter_field field;
	/* Emits the tests for FIELD == the current token. */
	int (*equals)(struct compiler *compiler, const struct field *field, struct exits *ret);
	bool is_ordered;
};

static void backpatch(struct filter *filter, struct jumps jumps, __u8 target)
{
	for (__u32 i = 0; i < filter->test_count; i++) {
		if (jumps.on_true >> i & 1)
			filter->tests[i].on_true = target;
		if (jumps.on_false >> i & 1)
			filter->tests[i].on_false = target;
	}
}

static struct exits negated(struct exits exits)
{
	return (struct exits){ .holds = exits.fails, .fails = exits.holds };
}

/* Combines first && second. The tests of second begin at index second_start. */
static struct exits both(struct filter *filter, struct exits first, __u32 second_start,
			 struct exits second)
{
	backpatch(filter, first.holds, second_start);
	second.fails.on_true |= first.fails.on_true;
	second.fails.on_false |= first.fails.on_false;
	return second;
}

static struct exits either(struct filter *filter, struct exits first, __u32 second_start,
			   struct exits second)
{
	return negated(both(filter, negated(first), second_start, negated(second)));
}

static int emit(struct compiler *compiler, struct filter_test test, struct exits *ret)
{
	struct filter *filter = &compiler->filter;

	if (filter->test_count == FILTER_TESTS)
		return tokens_error(&compiler->tokens,
				    "more than %d comparisons; use ranges or prefixes",
				    FILTER_TESTS);
	*ret = (struct exits){ .holds.on_true = 1ULL << filter->test_count,
			       .fails.on_false = 1ULL << filter->test_count };
	filter->fields_read |= 1U << test.field;
	filter->tests[filter->test_count++] = test;
	return 0;
}

static int emit_range(struct compiler *compiler, const struct field *field, __u64 low, __u64 high,
		      struct exits *ret)
{
	return emit(compiler,
		    (struct filter_test){ .mask = UINT64_MAX,
					  .low = low,
					  .span = high - low,
					  .field = field->field },
		    ret);
}

static int take_number(const struct tokens *tokens, const struct field *field, __u64 *ret)
{
	const char *text = tokens->value;
	const struct passwd *user;
	char *end;

	if ((field->field == FILTER_PID || field->field == FILTER_TID) && !in_host_pid_namespace())
		return tokens_error(tokens,
				    "inside a pid namespace that number is another process; run perfpin in the host's (--pid=host)");
	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (isdigit((unsigned char)*text) && !*end && !errno && !tokens->is_prefix)
		return 0;
	if (field->field != FILTER_UID)
		return tokens_error(tokens, "%s is a number of up to 64 bits, such as 42 or 0x2a",
				    field->name);
	user = tokens->is_prefix ? NULL : getpwnam(text);
	if (!user)
		return tokens_error(tokens, "there is no such user; give a user's name or number");
	*ret = user->pw_uid;
	return 0;
}

static int number_equals(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	__u64 number = 0;
	int err = take_number(&compiler->tokens, field, &number);

	if (err)
		return err;
	return emit_range(compiler, field, number, number, ret);
}

static int mode_equals(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	const struct tokens *tokens = &compiler->tokens;
	bool user = strcasecmp(tokens->value, "user") == 0;

	if (tokens->is_prefix || (!user && strcasecmp(tokens->value, "kernel") != 0))
		return tokens_error(tokens, "mode is user or kernel");
	return emit_range(compiler, field, user, user, ret);
}

/* The kernel keeps 15 bytes of a name, padded with zeros. They are compared as two 64-bit words. */
static int comm_equals(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	size_t length = strnlen(compiler->tokens.value, PERFPIN_COMM_SIZE - 1);
	size_t compared = length + !compiler->tokens.is_prefix;
	__u64 name[2] = {}, mask[2] = {};
	struct exits rest = {};
	int err;

	memcpy(name, compiler->tokens.value, length);
	memset(mask, 0xff, compared);
	err = emit(compiler,
		   (struct filter_test){ .mask = mask[0], .low = name[0], .field = FILTER_COMM },
		   ret);
	if (err || !mask[1])
		return err;
	err = emit(compiler,
		   (struct filter_test){
			   .mask = mask[1], .low = name[1], .field = FILTER_COMM_REST },
		   &rest);
	if (!err)
		*ret = both(&compiler->filter, *ret, compiler->filter.test_count - 1, rest);
	return err;
}

static int cgroup_equals(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	const struct tokens *tokens = &compiler->tokens;
	struct filter *filter = &compiler->filter;
	char written[PATH_MAX], path[PATH_MAX];
	size_t length;
	__u64 bit;
	int err;

	/* Put the '*' back, or cgroup_parse() would drop the last slash of the prefix /a/. */
	snprintf(written, sizeof(written), "%s%s", tokens->value, tokens->is_prefix ? "*" : "");
	err = cgroup_parse(written, path);
	if (err)
		return err;
	length = strlen(path) - tokens->is_prefix;
	if (compiler->patterns == MAX_PATTERNS || length > MAX_CGROUP_PATH ||
	    filter->patterns_size + length >= sizeof(filter->patterns))
		return tokens_error(tokens,
				    "the cgroups' paths are too many or too long; use a prefix");
	memcpy(filter->patterns + filter->patterns_size, path, length);
	filter->patterns_size += length;
	filter->patterns[filter->patterns_size++] = '\n';

	bit = FILTER_IN_SCOPE << ++compiler->patterns;
	if (tokens->is_prefix)
		filter->prefixes |= bit;
	return emit(compiler,
		    (struct filter_test){ .mask = bit, .low = bit, .field = FILTER_CGROUP }, ret);
}

static const struct field fields[] = {
	{ .name = "pid", .field = FILTER_PID, .equals = number_equals, .is_ordered = true },
	{ .name = "tid", .field = FILTER_TID, .equals = number_equals, .is_ordered = true },
	{ .name = "uid", .field = FILTER_UID, .equals = number_equals, .is_ordered = true },
	{ .name = "comm", .field = FILTER_COMM, .equals = comm_equals },
	{ .name = "cgroup", .field = FILTER_CGROUP, .equals = cgroup_equals },
	{ .name = "cpu", .field = FILTER_CPU, .equals = number_equals, .is_ordered = true },
	{ .name = "mode", .field = FILTER_MODE, .equals = mode_equals },
	{ .name = "period", .field = FILTER_PERIOD, .equals = number_equals, .is_ordered = true },
	{ .name = "addr", .field = FILTER_ADDRESS, .equals = number_equals, .is_ordered = true },
};

static int expect_value(struct compiler *compiler)
{
	int err = tokens_next(&compiler->tokens);

	if (!err && compiler->tokens.kind != TOKEN_VALUE)
		return tokens_error(&compiler->tokens, "a value is missing");
	return err;
}

static int expect_symbol(const struct compiler *compiler, const char *symbol)
{
	if (!token_is(&compiler->tokens, symbol))
		return tokens_error(&compiler->tokens, "'%s' is missing", symbol);
	return 0;
}

/* The next three functions start at the operator, and stop at the last token that they use. */

static int parse_equality(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	bool negate = token_is(&compiler->tokens, "!=");
	int err = expect_value(compiler);

	if (err)
		return err;
	err = field->equals(compiler, field, ret);
	if (!err && negate)
		*ret = negated(*ret);
	return err;
}

/* < is the negation of >=, and > of <=, so no bound can overflow. */
static int parse_order(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	const struct tokens *tokens = &compiler->tokens;
	bool from_number = token_is(tokens, ">=") || token_is(tokens, "<");
	bool negate = !strchr(tokens->value, '=');
	__u64 number = 0;
	int err;

	if (!field->is_ordered)
		return tokens_error(tokens, "%s has no order; use ==, != or in", field->name);
	err = expect_value(compiler);
	if (err)
		return err;
	err = take_number(tokens, field, &number);
	if (err)
		return err;
	err = emit_range(compiler, field, from_number ? number : 0,
			 from_number ? UINT64_MAX : number, ret);
	if (!err && negate)
		*ret = negated(*ret);
	return err;
}

static int parse_list(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	int err = tokens_next(&compiler->tokens);

	if (err)
		return err;
	err = expect_symbol(compiler, "(");
	if (err)
		return err;
	/* Start from the empty list, which has no tests and so no jumps. */
	*ret = (struct exits){};
	do {
		__u32 start = compiler->filter.test_count;
		struct exits member = {};

		err = parse_equality(compiler, field, &member);
		if (err)
			return err;
		*ret = either(&compiler->filter, *ret, start, member);
		err = tokens_next(&compiler->tokens);
		if (err)
			return err;
	} while (token_is(&compiler->tokens, ","));
	return expect_symbol(compiler, ")");
}

/* Starts at the field's name. */
static int parse_operator(struct compiler *compiler, const struct field *field, struct exits *ret)
{
	struct tokens *tokens = &compiler->tokens;
	int err = tokens_next(tokens);

	if (err)
		return err;
	if (token_is(tokens, "==") || token_is(tokens, "!="))
		return parse_equality(compiler, field, ret);
	if (tokens->kind == TOKEN_SYMBOL && strchr("<>", tokens->value[0]))
		return parse_order(compiler, field, ret);
	if (strcasecmp(tokens->value, "in") == 0)
		return parse_list(compiler, field, ret);
	return tokens_error(tokens, "after %s comes ==, !=, <, <=, >, >= or in", field->name);
}

static int parse_comparison(struct compiler *compiler, struct exits *ret)
{
	struct tokens *tokens = &compiler->tokens;
	struct nearest nearest = { .typed = tokens->value };

	if (tokens->kind != TOKEN_VALUE)
		return tokens_error(tokens, "a comparison is missing, such as comm == nginx");
	for_each_row(field, fields) {
		if (strcasecmp(tokens->value, field->name) == 0 && !tokens->is_prefix)
			return parse_operator(compiler, field, ret);
		nearest_consider(&nearest, field->name);
	}
	/* Only a quoted string can contain an operator. */
	if (strpbrk(tokens->value, "=<>("))
		return tokens_error(tokens,
				    "this is read as one string; remove the quotes around the comparison");
	/* The kernel's tgid is our pid, although the nearest spelling is tid. */
	return tokens_error(tokens, "unknown field; did you mean %s?",
			    strcasecmp(tokens->value, "tgid") ? nearest.best : "pid");
}

static int parse_or(struct compiler *compiler, struct exits *ret);

/* Starts at the opening parenthesis, and stops at the closing one. */
static int parse_group(struct compiler *compiler, struct exits *ret)
{
	int err;

	if (compiler->nesting == MAX_NESTING)
		return tokens_error(&compiler->tokens, "more than %d open parentheses; simplify it",
				    MAX_NESTING);
	err = tokens_next(&compiler->tokens);
	if (err)
		return err;
	compiler->nesting++;
	err = parse_or(compiler, ret);
	compiler->nesting--;
	if (err)
		return err;
	return expect_symbol(compiler, ")");
}

static int parse_term(struct compiler *compiler, struct exits *ret)
{
	struct tokens *tokens = &compiler->tokens;
	bool negate = false;
	int err = 0;

	for (; !err && token_is(tokens, "!"); negate = !negate)
		err = tokens_next(tokens);
	if (err)
		return err;
	err = token_is(tokens, "(") ? parse_group(compiler, ret) : parse_comparison(compiler, ret);
	if (err)
		return err;
	if (negate)
		*ret = negated(*ret);
	return tokens_next(tokens);
}

static int parse_chain(struct compiler *compiler, const char *symbol,
		       int (*parse_part)(struct compiler *, struct exits *),
		       struct exits (*join)(struct filter *, struct exits, __u32, struct exits),
		       struct exits *ret)
{
	int err = parse_part(compiler, ret);

	while (!err && token_is(&compiler->tokens, symbol)) {
		__u32 start = compiler->filter.test_count;
		struct exits part = {};

		err = tokens_next(&compiler->tokens);
		if (err)
			return err;
		err = parse_part(compiler, &part);
		*ret = join(&compiler->filter, *ret, start, part);
	}
	return err;
}

static int parse_and(struct compiler *compiler, struct exits *ret)
{
	return parse_chain(compiler, "&&", parse_term, both, ret);
}

static int parse_or(struct compiler *compiler, struct exits *ret)
{
	return parse_chain(compiler, "||", parse_and, either, ret);
}

static void compile_scope(const char *cgroups, struct filter *filter)
{
	/* A scope with the root cgroup needs no test. Only that path ends in a slash. */
	if (!*cgroups || strstr(cgroups, "/\n"))
		return;
	filter->scope_size = strlen(cgroups);
	for (; *cgroups; cgroups++)
		filter->patterns[filter->patterns_size++] = (char)(*cgroups == '\n' ? 0 : *cgroups);
}

int filter_compile(const struct perfpin_config *config, struct filter *ret)
{
	struct compiler compiler = {};
	struct exits exits = {};
	int err = tokens_begin(&compiler.tokens, config->filter);

	compile_scope(config->cgroups, &compiler.filter);
	if (!err && compiler.tokens.kind != TOKEN_END)
		err = parse_or(&compiler, &exits);
	if (!err && compiler.tokens.kind != TOKEN_END)
		err = tokens_error(&compiler.tokens, "&& or || is missing, or this is left over");
	if (err)
		return err;
	backpatch(&compiler.filter, exits.holds, FILTER_ACCEPT);
	backpatch(&compiler.filter, exits.fails, FILTER_REJECT);
	*ret = compiler.filter;
	return 0;
}

int filter_add_pid(struct perfpin_config *config, __u32 pid)
{
	char narrowed[sizeof(config->filter)] = "";
	int length = config->filter[0] ? snprintf(narrowed, sizeof(narrowed), "pid == %u && (%s)",
						  pid, config->filter) :
					 snprintf(narrowed, sizeof(narrowed), "pid == %u", pid);

	if ((size_t)length >= sizeof(narrowed))
		return log_usage("the filter leaves no room for --pid; shorten it");
	memcpy(config->filter, narrowed, sizeof(narrowed));
	return 0;
}
