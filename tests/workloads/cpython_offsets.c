// SPDX-License-Identifier: MIT
/* Compares perfpin's offsets for a version before 3.13 with the headers that it is compiled with. */
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtimes/cpython_offsets.h"

#if PY_MINOR_VERSION == 9
#define co_linetable co_lnotab
#endif

static const struct cpython_offsets from_headers = {
	.runtime.interpreters_head = offsetof(_PyRuntimeState, interpreters.head),
	.interpreter.next = offsetof(PyInterpreterState, next),
	.thread.next = offsetof(PyThreadState, next),
	.thread.interp = offsetof(PyThreadState, interp),
	.thread.thread_id = offsetof(PyThreadState, thread_id),
	.code.filename = offsetof(PyCodeObject, co_filename),
	.code.linetable = offsetof(PyCodeObject, co_linetable),
	.code.firstlineno = offsetof(PyCodeObject, co_firstlineno),
	.object.type = offsetof(PyObject, ob_type),
	.object.size = offsetof(PyASCIIObject, length),
	.object.tp_name = offsetof(PyTypeObject, tp_name),
	.object.bytes = offsetof(PyBytesObject, ob_sval),
	.string.state = offsetof(PyASCIIObject, state),
	.string.kind_shift = 2,
	.string.ascii_text = sizeof(PyASCIIObject),
	.string.compact_text = sizeof(PyCompactUnicodeObject),
#if PY_MINOR_VERSION <= 10
	.interpreter.threads_head = offsetof(PyInterpreterState, tstate_head),
	.thread.frame = offsetof(PyThreadState, frame),
	.frame.previous = offsetof(PyFrameObject, f_back),
	.frame.code = offsetof(PyFrameObject, f_code),
	.frame.instruction = offsetof(PyFrameObject, f_lasti),
	.code.name = offsetof(PyCodeObject, co_name),
	.code.bytecode = sizeof(PyCodeObject),
#else
	.interpreter.threads_head = offsetof(PyInterpreterState, threads.head),
	.thread.frame = offsetof(PyThreadState, cframe),
	.cframe.current_frame = offsetof(_PyCFrame, current_frame),
	.cframe.previous = offsetof(_PyCFrame, previous),
	.frame.previous = offsetof(_PyInterpreterFrame, previous),
	.frame.code = offsetof(_PyInterpreterFrame, f_code),
	.frame.instruction = offsetof(_PyInterpreterFrame, prev_instr),
	.code.name = offsetof(PyCodeObject, co_qualname),
	.code.bytecode = offsetof(PyCodeObject, co_code_adaptive),
#endif
#if PY_MINOR_VERSION == 9
	.frame.state = offsetof(PyFrameObject, f_executing),
#elif PY_MINOR_VERSION == 10
	.frame.state = offsetof(PyFrameObject, f_stackdepth),
#elif PY_MINOR_VERSION == 12
	.frame.owner = offsetof(_PyInterpreterFrame, owner),
	.code.version = offsetof(PyCodeObject, co_version),
#endif
};

int main(void)
{
	__u16 ours[sizeof(from_headers) / sizeof(__u16)], theirs[sizeof(ours) / sizeof(*ours)];
	int differences = 0;

	memcpy(ours, &cpython_old_offsets[PY_MINOR_VERSION - CPYTHON_FIRST_MINOR], sizeof(ours));
	memcpy(theirs, &from_headers, sizeof(theirs));
	for (size_t i = 0; i < sizeof(ours) / sizeof(*ours); i++) {
		if (ours[i] != theirs[i]) {
			printf("field %zu is %u, and should be %u\n", i, ours[i], theirs[i]);
			differences++;
		}
	}
	return differences != 0;
}
