// SPDX-License-Identifier: MIT
/* An addon for node, whose call(f) calls f. Node-API is stable, so this needs none of its headers. */
#include <stddef.h>

typedef struct napi *handle;

int napi_get_cb_info(handle env, handle info, size_t *count, handle *arguments, handle *receiver,
		     void **data);
int napi_call_function(handle env, handle receiver, handle function, size_t count,
		       const handle *arguments, handle *result);
int napi_create_function(handle env, const char *name, size_t length,
			 handle (*function)(handle env, handle info), void *data, handle *result);
int napi_set_named_property(handle env, handle object, const char *name, handle value);
handle napi_register_module_v1(handle env, handle exports);

static handle addon_call(handle env, handle info)
{
	handle function, receiver, result = NULL;
	size_t count = 1;

	napi_get_cb_info(env, info, &count, &function, &receiver, NULL);
	napi_call_function(env, receiver, function, 0, NULL, &result);
	return result;
}

handle napi_register_module_v1(handle env, handle exports)
{
	handle function;

	napi_create_function(env, "call", 4, addon_call, NULL, &function);
	napi_set_named_property(env, exports, "call", function);
	return exports;
}
