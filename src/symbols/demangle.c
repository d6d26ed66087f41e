// SPDX-License-Identifier: MIT
#include "symbols/demangle.h"

#include "base/base.h"

/* libiberty defines this too. */
#undef ARRAY_SIZE

/* Debian keeps libiberty's headers in a directory of their own, and Fedora does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <pthread.h>
#include <setjmp.h>

/* Parameters keep overloads apart. A return type would push the name out of sight. */
#define STYLE (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP)

/*
 * libiberty's use of the stack grows with the length of a symbol, so by default it refuses one of
 * over 1,024 bytes. Longer ones are demangled on a thread whose stack is large enough.
 */
#define MAX_SHORT_SYMBOL (DEMANGLE_RECURSION_LIMIT / 2)
#define MAX_SYMBOL	 (256 * KIB)
#define BASE_STACK	 (2 * MIB)
#define STACK_PER_BYTE	 KIB

/* Back references let a short symbol stand for gigabytes of text. */
#define MAX_NAME MIB

typedef int demangler(const char *symbol, int style, demangle_callbackref append, void *context);

struct demangling {
	demangler *demangle;
	int style;
	const char *symbol;
	FILE *out;
	size_t length;
	jmp_buf too_long;
	bool is_done;
};

static void append(const char *text, size_t length, void *context)
{
	struct demangling *demangling = context;

	/* The demanglers keep their state on the stack, so this leaks at most one Unicode
	 * identifier. */
	demangling->length += length;
	if (demangling->length > MAX_NAME)
		longjmp(demangling->too_long, 1);
	fwrite(text, 1, length, demangling->out);
}

static void *run_demangler(void *context)
{
	struct demangling *demangling = context;

	if (setjmp(demangling->too_long))
		return NULL;
	demangling->is_done =
		demangling->demangle(demangling->symbol, demangling->style, append, demangling);
	return NULL;
}

static void run_on_large_stack(struct demangling *demangling, size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (!pthread_attr_setstacksize(&attributes, stack_size) &&
	    !pthread_create(&thread, &attributes, run_demangler, demangling))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

/* Returns NULL unless the symbol is of that demangler's language, and within the limits. */
static char *demangle_with(demangler *demangle, int style, const char *symbol)
{
	struct demangling demangling = { .demangle = demangle, .style = style, .symbol = symbol };
	const size_t length = strlen(symbol);
	AUTO(free_ptr) char *name = NULL;
	size_t size;

	if (*symbol != '_' || length > MAX_SYMBOL)
		return NULL;
	demangling.out = open_memstream(&name, &size);
	if (!demangling.out)
		return NULL;
	if (length <= MAX_SHORT_SYMBOL)
		run_demangler(&demangling);
	else
		run_on_large_stack(&demangling, BASE_STACK + length * STACK_PER_BYTE);
	return !fclose(demangling.out) && demangling.is_done ? TAKE_PTR(name) : NULL;
}

char *symbol_demangle(const char *symbol)
{
	/* Rust goes first, because its legacy symbols are also valid C++ ones. */
	return demangle_with(rust_demangle_callback, STYLE, symbol) ?:
		       demangle_with(cplus_demangle_v3_callback, STYLE | DMGL_NO_RECURSE_LIMIT,
				     symbol);
}
