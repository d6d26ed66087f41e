// SPDX-License-Identifier: MIT
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/dict.h"
#include "base/text.h"
#include "unit.h"

/* Reverses the escaping, by the rule in docs/reports.md. */
static void unescape(const char *text, char *raw)
{
	while (*text) {
		bool hex = after_prefix(text, "\\x") && strspn(text + 2, "0123456789abcdef") >= 2;
		long byte = hex ? strtol((char[]){ text[2], text[3], 0 }, NULL, 16) : 'a';

		if (byte <= ' ' || byte >= 0x7f || strchr("\\;[", (int)byte)) {
			*raw++ = (char)byte;
			text += 4;
		} else {
			*raw++ = *text++;
		}
	}
	*raw = '\0';
}

TEST(ordinary_names_are_left_alone)
{
	const char *const names[] = { "main", "std::map<int, char>::at(int)", "größe", "名前",
				      "/system.slice/a\\x2db.service" };
	char text[256];

	for_each_row(name, names)
		assert_string_equal(text_escape(text, *name), *name);
	assert_string_equal(text_escape(text, "a\nb\x1b[0m\xff"), "a\\x0ab\\x1b[0m\\xff");
	assert_string_equal(text_escape(text, "\xc0\xaf\xed\xa0\x80"), "\\xc0\\xaf\\xed\\xa0\\x80");
}

TEST(any_bytes_become_text_that_reads_back)
{
	const char alphabet[] = "\\\\xx0a5cf3b; \n\x7f\xc2\x85\xe2\x80\xa8\xef\xbf\xf0\x9f\xff";
	char raw[13] = "", text[ESCAPED_SIZE(sizeof(raw))], back[sizeof(text)];
	wchar_t wide[sizeof(text)];
	__u64 seed = 3;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int attempt = 0; attempt < 100000; attempt++) {
		for (size_t i = 0; i < sizeof(raw) - 1; i++)
			raw[i] = alphabet[next_random(&seed) % (sizeof(alphabet) - 1)];
		unescape(text_escape(text, raw), back);
		assert_string_equal(back, raw);
		assert_true(mbstowcs(wide, text, ARRAY_SIZE(wide)) != (size_t)-1);
		for (const wchar_t *c = wide; *c; c++)
			assert_false(iswcntrl(*c));
	}
}

TEST(a_swap_is_one_mistake)
{
	assert_int_equal(text_distance("memory", "memory"), 0);
	assert_int_equal(text_distance("memroy", "memory"), 1);
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("", "cpu"), 3);
}

TEST(dict_values_stay_put_as_it_grows)
{
	struct dict dict = {};
	int *first = dict_get(&dict, "", 0, sizeof(int), NULL);
	bool created = false;

	for (int pass = 0; pass < 2; pass++) {
		for (int key = 0; key < 5000; key++) {
			int *value = dict_get(&dict, &key, sizeof(key), sizeof(*value), &created);

			assert_int_equal(created, pass == 0);
			assert_int_equal(*value, pass * key);
			*value = key;
		}
	}
	assert_ptr_equal(dict_get(&dict, "", 0, sizeof(int), NULL), first);
	assert_int_equal(dict.count, 5001);
	dict_clear(&dict, NULL);
}

static size_t released;

static void release_sized(void *value)
{
	released += *(size_t *)value;
}

TEST(dict_values_of_any_size_are_zeroed_aligned_and_released_once)
{
	struct dict dict = {};
	size_t total = 0;

	for (size_t size = sizeof(size); size < 8 * MIB; size += size / 3) {
		unsigned char *value = dict_get(&dict, &size, sizeof(size), size, NULL);

		assert_int_equal((uintptr_t)value % _Alignof(max_align_t), 0);
		assert_true(!value[0] && memcmp(value, value + 1, size - 1) == 0);
		memset(value, 0xff, size);
		memcpy(value, &size, sizeof(size));
		total += size;
	}
	dict_clear(&dict, release_sized);
	assert_int_equal(released, total);
}

RUN_TESTS()
