// SPDX-License-Identifier: MIT
/*
 * assembly: causes one page fault in touch() under each of some hand-written functions. On two more
 * threads, it does so under code whose frame pointer is a stray zero, and straight under clone().
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "program.h"

#define FUNCTION(name, body)                                                      \
	void name(void (*callee)(void), void *argument);                          \
	extern const char name##_end[];                                           \
	__asm__(".text; .balign 16; .globl " #name "," #name "_end; .type " #name \
		",%function;" #name ":" body ";" #name "_end:"                    \
		".size " #name ",.-" #name)

/* clang-format off */
#ifdef __x86_64__
FUNCTION(pushes, "push %rbx; push %rbp; sub $40,%rsp; xor %ebp,%ebp; call *%rdi;"
		 "add $40,%rsp; pop %rbp; pop %rbx; ret");
FUNCTION(nested, "push %r12; call pushes; pop %r12; ret");
FUNCTION(realigned, "push %rbx; mov %rsp,%rbx; sub $100,%rsp; and $-64,%rsp; call pushes;"
		    "mov %rbx,%rsp; pop %rbx; ret");
FUNCTION(points_back, "mov %rsp,%rax; sub $100,%rsp; and $-64,%rsp; mov %rax,16(%rsp);"
		      "call pushes; mov 16(%rsp),%rsp; ret");
FUNCTION(switches, "sub $24,%rsp; lea 2f(%rip),%rax; jmp *%rax; 1: add $24,%rsp; ret;"
		   ".long 0x1234ffff; 2: call *%rdi; jmp 1b");
FUNCTION(sets_fp, "push %rbp; mov %rsi,%rbp; call *%rdi; pop %rbp; ret");

/* Its CFA is *(rsp + 8 + 8 * r9) + 8, as in OpenSSL's bn_mul_mont. */
FUNCTION(indexed, ".cfi_startproc; mov %rsp,%rax; .cfi_def_cfa_register %rax; mov $3,%r9d;"
		  "sub $64,%rsp; and $-64,%rsp; mov %rax,8(%rsp,%r9,8);"
		  ".cfi_escape 0x0f,10,0x77,8,0x79,0,0x38,0x1e,0x22,0x06,0x23,8; xor %eax,%eax;"
		  "movb $1,(%rsi); mov 8(%rsp,%r9,8),%rsp; .cfi_def_cfa %rsp,8; ret; .cfi_endproc");
#else
FUNCTION(pushes, "sub sp,sp,#64; stp x29,x19,[sp,#16]; str x30,[sp,#40]; mov x29,#0; blr x0;"
		 "ldp x29,x19,[sp,#16]; ldr x30,[sp,#40]; add sp,sp,#64; ret");
FUNCTION(nested, "str x30,[sp,#-16]!; bl pushes; ldr x30,[sp],#16; ret");
FUNCTION(realigned, "stp x19,x30,[sp,#-16]!; mov x19,sp; sub x9,sp,#100; and sp,x9,#-64;"
		    "bl pushes; mov sp,x19; ldp x19,x30,[sp],#16; ret");
FUNCTION(points_back, "str x30,[sp,#-16]!; mov x10,sp; sub x9,sp,#100; and sp,x9,#-64;"
		      "str x10,[sp,#16]; bl pushes; ldr x10,[sp,#16]; mov sp,x10;"
		      "ldr x30,[sp],#16; ret");
FUNCTION(switches, "str x30,[sp,#-32]!; adr x9,2f; br x9; 1: ldr x30,[sp],#32; ret;"
		   ".long 0x1234; 2: blr x0; b 1b");
FUNCTION(sets_fp, "stp x29,x30,[sp,#-16]!; mov x29,x1; blr x0; ldp x29,x30,[sp],#16; ret");
#endif
/* clang-format on */

static struct fresh_pages pages;

static NAMED void touch(void)
{
	fault_once(&pages);
}

/* A copy of sets_fp() in anonymous memory has no table, like the code of a JIT. */
static NAMED void *stray_frame_pointers(void *unused)
{
	const size_t size = sets_fp_end - (const char *)sets_fp;
	char *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *code = page + 64;
	long zeros[2] = {};

	memcpy(code, sets_fp, size);
	__builtin___clear_cache(code, code + size);
	((__typeof__(&sets_fp))code)(touch, NULL);
	((__typeof__(&sets_fp))code)(touch, zeros);
	return NULL;
}

static NAMED int cloned(void *unused)
{
	touch();
	return 0;
}

int main(void)
{
	static _Alignas(16) char stack[64 * 1024];
	pthread_t thread;

	pages = fresh_pages();
	page_in_code();
	pushes(touch, NULL);
	nested(touch, NULL);
	realigned(touch, NULL);
	points_back(touch, NULL);
	switches(touch, NULL);
#ifdef __x86_64__
	indexed(NULL, (char *)pages.base + pages.next++ * pages.page_size);
#endif
	pthread_create(&thread, NULL, stray_frame_pointers, NULL);
	pthread_join(thread, NULL);
	return waitpid(clone(cloned, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL), NULL, 0) < 0;
}
