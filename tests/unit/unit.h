/* SPDX-License-Identifier: MIT */
/* cmocka, with tests that list themselves: TEST(name) { ... }, then RUN_TESTS() once. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "base/base.h"
#include "tests/random.h"

#include <cmocka.h>

#define MAX_TESTS 64

static struct CMUnitTest unit_tests[MAX_TESTS];
static size_t unit_test_count;

#define TEST(name)                                                                         \
	static void name(void **state);                                                    \
	__attribute__((constructor)) static void list_##name(void)                         \
	{                                                                                  \
		unit_tests[unit_test_count++] = (struct CMUnitTest)cmocka_unit_test(name); \
	}                                                                                  \
	static void name(void **state)

#define RUN_TESTS()                                                                                \
	int main(void)                                                                             \
	{                                                                                          \
		return _cmocka_run_group_tests(__FILE__, unit_tests, unit_test_count, NULL, NULL); \
	}
