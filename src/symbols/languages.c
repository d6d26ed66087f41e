// SPDX-License-Identifier: MIT
#include "symbols/languages.h"

#include <fnmatch.h>

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct language languages[] = {
	[PERFPIN_LANGUAGE_NATIVE] = { .name = "native",
				      .otlp_frame_type = "native",
				      .shows_file = true },
	[PERFPIN_LANGUAGE_PYTHON] = {
		.name = "python",
		.otlp_frame_type = "cpython",
		.shows_file = true,
		.dispatch = PATTERNS("_PyEval_EvalFrameDefault*", "_TAIL_CALL_*"),
		.calls = PATTERNS("Py*", "_Py*", "pymain_*", "pyrun_*", "run_mod*", "run_eval_*",
				  "*vectorcall*", "*fastcall*", "*vacall*", "call_function*",
				  "call_method*", "call_unbound*", "do_call_core*", "cfunction_*",
				  "method_*", "slot_*", "wrap_*", "wrapperdescr_*", "type_call*",
				  "gen_send*", "gen_iternext*", "builtin_exec*", "builtin_eval*",
"*gen_throw*", "pythread_wrapper*", "thread_run*", "t_bootstrap*"),
		.needs_same_file = true,
		.folds_unnamed = true,
	},
	[PERFPIN_LANGUAGE_JAVA] = {
		.name = "java",
		.otlp_frame_type = "jvm",
		.calls = PATTERNS("JavaCalls::*", "jni_invoke_*", "Reflection::invoke*", "invoke",
				  "JVM_InvokeMethod*", "JVM_NewInstanceFromConstructor*"),
	},
	[PERFPIN_LANGUAGE_JAVASCRIPT] = {
		.name = "javascript",
		.otlp_frame_type = "v8js",
		.shows_file = true,
		.dispatch = PATTERNS("Builtins_*Handler", "Builtins_Interpreter*",
				     "Builtins_Baseline*"),
		.calls = PATTERNS("Builtins_JS*Entry*", "Builtins_JS*ConstructStub*",
				  "Builtins_CEntry*", "Builtins_CallApiCallback*",
				  "v8::internal::(anonymous namespace)::Invoke*",
				  "v8::internal::Execution::*", "v8::Function::Call*",
				  "v8::internal::*HandleApiCall*"),
		.folds_unnamed = true,
	},
};

const struct language *language_of(enum perfpin_language language)
{
	return &languages[(size_t)language < ARRAY_SIZE(languages) ? language : 0];
}

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; patterns && *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

enum native_role language_role_of(const struct language *language, const char *name)
{
	if (matches_any(language->dispatch, name))
		return ROLE_DISPATCH;
	return matches_any(language->calls, name) ? ROLE_CALL : ROLE_WORK;
}

const char *language_function_name(const struct perfpin_function *function)
{
	return *function->name ? function->name : "(anonymous)";
}

const char *language_file_name(const struct perfpin_function *function)
{
	/* node's own modules are no files, and a name such as "utils" would say little. */
	if (strncmp(function->file, "node:", strlen("node:")) == 0)
		return function->file;
	return basename(function->file);
}

char *language_format_function(const struct perfpin_function *function, __u32 line)
{
	const char *name = language_function_name(function), *file = language_file_name(function);
	char number[16] = "", *text;

	if (!*file || !(line || language_of(function->language)->shows_file))
		return strdup(name);
	if (line)
		snprintf(number, sizeof(number), ":%u", line);
	return asprintf(&text, "%s (%s%s)", name, file, number) < 0 ? NULL : text;
}
