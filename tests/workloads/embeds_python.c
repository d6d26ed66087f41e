// SPDX-License-Identifier: MIT
/* A program that runs Python in a second thread, and there in a subinterpreter too. */
#include <Python.h>

#define TOUCH "def touch(size=1 << 20): return b'x' * size\n"

static void *run_python(void *unused)
{
	PyThreadState *first, *second;

	Py_Initialize();
	PyRun_SimpleString(TOUCH "def embedded(): return touch()\nkept = embedded()");
	first = PyThreadState_Get();
	second = Py_NewInterpreter();
	PyRun_SimpleString(TOUCH
			   "def in_subinterpreter(): return touch()\nkept = in_subinterpreter()");
	Py_EndInterpreter(second);
	PyThreadState_Swap(first);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, run_python, NULL) || pthread_join(thread, NULL);
}
