// SPDX-License-Identifier: MIT
#include "base/base.h"
#include "symbols/names.h"
#include "unit.h"

static char *repeat(const char *head, const char *piece, size_t count, const char *tail)
{
	char *text = malloc(strlen(head) + count * strlen(piece) + strlen(tail) + 1);
	char *end = stpcpy(text, head);

	while (count--)
		end = stpcpy(end, piece);
	stpcpy(end, tail);
	return text;
}

static void expect_name(const char *symbol, const char *expected)
{
	AUTO(free_ptr) char *name = names_demangle(&(struct names){}, symbol);

	assert_string_equal(name, expected);
}

TEST(a_long_symbol_is_demangled)
{
	AUTO(free_ptr) char *cxx = repeat("_Z100000", "x", 100000, "i@plt");
	AUTO(free_ptr) char *cxx_name = repeat("", "x", 100000, "(int)@plt");
	AUTO(free_ptr) char *rust = repeat("_ZN", "4shop", 400, "3add17h0123456789abcdefE");
	AUTO(free_ptr) char *rust_name = repeat("", "shop::", 400, "add");

	expect_name(cxx, cxx_name);
	expect_name(rust, rust_name);
}

TEST(a_symbol_that_would_exhaust_the_stack_stays_mangled)
{
	AUTO(free_ptr) char *pointers = repeat("_Z1f", "P", 250000, "i");
	AUTO(free_ptr) char *templates = repeat("_Z1f", "I1a", 80000, "");

	expect_name(pointers, pointers);
	expect_name(templates, templates);
}

TEST(a_symbol_that_would_exhaust_memory_stays_mangled)
{
	char symbol[512] = "_Z1f1aIiiE", *end = symbol + strlen(symbol);

	/* Each parameter is a<X, X>, where X is the parameter before it. */
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		end += sprintf(end, "S_IS%c_S%c_E", *id, *id);
	expect_name(symbol, symbol);
}

TEST(a_rust_symbol_that_would_exhaust_memory_stays_mangled)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	char symbol[1024] = "_RINvC1a1fTuuE", *end = symbol + strlen(symbol);
	size_t previous = strlen("INvC1a1f");

	/* Each tuple holds the one before it twice. A reference is its position less one, in
	 * base 62. */
	for (int i = 0; i < 50; i++) {
		const char high = digits[(previous - 1) / 62], low = digits[(previous - 1) % 62];

		previous = end - symbol - strlen("_R");
		end += sprintf(end, "TB%c%c_B%c%c_E", high, low, high, low);
		if (!i) {
			sprintf(end, "E");
			expect_name(symbol, "a::f::<((), ()), (((), ()), ((), ()))>");
		}
	}
	sprintf(end, "E");
	expect_name(symbol, symbol);
}

RUN_TESTS()
