// SPDX-License-Identifier: MIT
/* The native methods of Places.java. */
#include <jni.h>
#include <sys/mman.h>

JNIEXPORT void Java_demo_Places_touch(JNIEnv *env, jclass class);
JNIEXPORT void Java_demo_Places_throughC(JNIEnv *env, jclass class);

void Java_demo_Places_touch(JNIEnv *env, jclass class)
{
	volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = 1;
	munmap((void *)page, 1);
}

void Java_demo_Places_throughC(JNIEnv *env, jclass class)
{
	(*env)->CallStaticVoidMethod(env, class,
				     (*env)->GetStaticMethodID(env, class, "fromC", "()V"));
}
