// SPDX-License-Identifier: MIT
#include "elf/trace.h"

#define BUDGET_PER_BYTE 8
#define LEAST_BUDGET	4096

/* How far after the system call in clone() the new thread leaves its parent's path. */
#define CLONE_SPLIT_SIZE 24

/* Functions that never return are short. Past these limits, one is taken to return. */
#define MAX_RETURN_BLOCKS 32
#define MAX_RETURN_DEPTH  4

int tracer_init(struct tracer *tracer, int machine, __u64 address, __u32 size)
{
	*tracer = (struct tracer){
		.abi = abi_of(machine),
		.address = address,
		.size = size,
		.code = malloc(size),
		.marks = calloc(size, sizeof(*tracer->marks)),
		.numbers = calloc(size, sizeof(*tracer->numbers)),
		.budget = LEAST_BUDGET + BUDGET_PER_BYTE * (__s64)size,
	};
	return tracer->code && tracer->marks && tracer->numbers ? 0 : -ENOMEM;
}

void tracer_release(struct tracer *tracer)
{
	free(tracer->code);
	free(tracer->marks);
	free(tracer->numbers);
	free(tracer->traced);
	free(tracer->switches.all);
	free(tracer->after_calls);
	free(tracer->pending.all);
	free(tracer->deferred.all);
}

void tracer_decode(struct tracer *tracer, __u32 at, struct decoded *ret)
{
	tracer->budget--;
	tracer->abi->decode(tracer->code + at, tracer->size - at, tracer->address + at, ret);
}

static void push(struct tracer *tracer, struct paths *paths, const struct path *path)
{
	if (grow_array(&paths->all, paths->count, sizeof(*path)))
		tracer->err = -ENOMEM;
	else
		paths->all[paths->count++] = *path;
}

static void record(struct tracer *tracer, __u32 at, __u32 size, struct rule rule)
{
	if (grow_array(&tracer->traced, tracer->count, sizeof(*tracer->traced))) {
		tracer->err = -ENOMEM;
		return;
	}
	tracer->traced[tracer->count++] = (struct traced){ .at = at, .size = size, .rule = rule };
	tracer->numbers[at] = tracer->count;
}

/* A conflict is final. Otherwise the best evidence counts. */
static void judge(struct tracer *tracer, enum verdict verdict)
{
	if (verdict == VERDICT_CONFLICT ||
	    (tracer->verdict != VERDICT_CONFLICT && verdict > tracer->verdict))
		tracer->verdict = verdict;
}

void trace_outermost(struct tracer *tracer, __u32 at)
{
	struct decoded instruction = { .flow = FLOW_NEXT };

	for (; at < tracer->size && !tracer->numbers[at] && !tracer->err; at += instruction.size) {
		tracer_decode(tracer, at, &instruction);
		record(tracer, at, instruction.size, (struct rule){ .kind = RULE_OUTERMOST });
		/* The system call is exit(). glibc's dynamic linker goes on after its first call. */
		if (instruction.flow == FLOW_SYSCALL || instruction.flow >= FLOW_JUMP ||
		    (instruction.flow == FLOW_CALL &&
		     !call_returns_to(tracer, instruction.target, at + instruction.size)))
			break;
	}
}

/* After clone(), the new thread is on a new stack, where the parent's frame makes no sense. */
static bool trace_new_thread(struct tracer *tracer, const struct path *path)
{
	if (!path->syscall_end || path->at - path->syscall_end > CLONE_SPLIT_SIZE ||
	    !(frame_ends_chain(&path->frame) || frame_is_overrun(&path->frame)))
		return false;
	for (__u32 at = path->syscall_end; at < path->at; at++) {
		struct rule *rule =
			tracer->numbers[at] ? &tracer->traced[tracer->numbers[at] - 1].rule : NULL;

		if (rule && rule->kind == RULE_PLAIN)
			rule->kind = RULE_GENERAL;
		if (rule && rule->kind == RULE_GENERAL)
			rule->flags |= RULE_AFTER_CLONE;
	}
	trace_outermost(tracer, path->at);
	return true;
}

/* The path leaves the function, by a return or a tail call. */
static void leave(struct tracer *tracer, const struct frame *frame)
{
	if (frame_is_empty(frame))
		judge(tracer, VERDICT_BALANCED);
	else if (frame->registers[tracer->abi->sp].kind == VALUE_STACK &&
		 frame_rule(frame).kind != RULE_UNKNOWN)
		judge(tracer, VERDICT_CONFLICT);
}

static void join(struct tracer *tracer, const struct path *path)
{
	const size_t index = tracer->numbers[path->at] - 1;
	const struct rule *rule = &tracer->traced[index].rule;

	/* If frames differ after a call, that call does not return. */
	if (path->follows_call || rule->kind == RULE_UNKNOWN || rule->kind == RULE_OUTERMOST)
		return;
	if (!frame_fits(&path->frame, rule))
		judge(tracer, VERDICT_CONFLICT);
	else if (index < tracer->first)
		judge(tracer, VERDICT_BALANCED);
}

static void jump(struct tracer *tracer, struct path path, __u64 target)
{
	/* Outside, it is a tail call or a jump to the function's cold part: either frame is right. */
	if (target - tracer->address >= tracer->size)
		return;
	path.at = target - tracer->address;
	/* V8 pushes arguments under the return address before a tail call, so a frame is no
	 * conflict. */
	if (!(tracer->marks[path.at] & MARK_FUNCTION))
		push(tracer, &tracer->pending, &path);
	else if (frame_is_empty(&path.frame))
		judge(tracer, VERDICT_BALANCED);
}

/* Returns the first position from at on that is marked, or is not a nop. */
static __u32 skip_padding(struct tracer *tracer, __u32 at)
{
	struct decoded instruction;

	for (; at < tracer->size && !tracer->marks[at]; at += instruction.size) {
		tracer_decode(tracer, at, &instruction);
		if (instruction.flow != FLOW_NOP)
			break;
	}
	return at;
}

/* Compilers pad only before a function or a jump target. A single nop can be ordinary code. */
static bool is_function_after_call(struct tracer *tracer, __u32 at)
{
	const __u32 next = skip_padding(tracer, at);

	if (next >= tracer->size || tracer->marks[next] & (MARK_FUNCTION | MARK_REFERENCED))
		return true;
	return !tracer->marks[next] && (tracer->address + next) % FUNCTION_ALIGNMENT == 0 &&
	       next - at > (tracer->abi->link_register < 0 ? 1 : 4);
}

static bool may_return(struct tracer *tracer, __u64 function, int depth);

static bool reaches_return(struct tracer *tracer, __u32 function, int depth)
{
	__u64 blocks[MAX_RETURN_BLOCKS] = { tracer->address + function };
	struct decoded instruction;

	for (size_t count = 1, i = 0; i < count; i++) {
		for (__u64 at = blocks[i] - tracer->address;; at += instruction.size) {
			size_t known = 0;

			if (at >= tracer->size || count == MAX_RETURN_BLOCKS || tracer->budget <= 0)
				return true;
			tracer_decode(tracer, at, &instruction);
			if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_INDIRECT)
				return true;
			while (known < count && blocks[known] != instruction.target)
				known++;
			if (known == count &&
			    (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP))
				blocks[count++] = instruction.target;
			if (instruction.flow >= FLOW_JUMP ||
			    (instruction.flow == FLOW_CALL &&
			     (!may_return(tracer, instruction.target, depth + 1) ||
			      is_function_after_call(tracer, at + instruction.size))))
				break;
		}
	}
	return false;
}

static bool may_return(struct tracer *tracer, __u64 function, int depth)
{
	const __u64 at = function - tracer->address;

	if (!function || at >= tracer->size)
		return true;
	if (!(tracer->marks[at] & (MARK_MAY_RETURN | MARK_NEVER_RETURNS)) &&
	    depth < MAX_RETURN_DEPTH) {
		/* This mark comes first, so that recursion ends. */
		tracer->marks[at] |= MARK_MAY_RETURN;
		if (!reaches_return(tracer, at, depth))
			tracer->marks[at] |= MARK_NEVER_RETURNS;
	}
	return !(tracer->marks[at] & MARK_NEVER_RETURNS);
}

bool call_returns_to(struct tracer *tracer, __u64 target, __u32 next)
{
	return may_return(tracer, target, 0) && !is_function_after_call(tracer, next);
}

/*
 * A call may still not return, as one through the PLT. If jumps lead to the code after it, they
 * are followed first. Returns whether to go on now, rather than later or never.
 */
static bool goes_on_after_call(struct tracer *tracer, struct path *path, __u64 target)
{
	__u32 next;

	if (!call_returns_to(tracer, target, path->at))
		return false;
	if (grow_array(&tracer->after_calls, tracer->after_call_count, sizeof(next))) {
		tracer->err = -ENOMEM;
		return false;
	}
	next = skip_padding(tracer, path->at);
	tracer->after_calls[tracer->after_call_count++] = next;
	path->follows_call = true;
	if (!(tracer->marks[next] & MARK_JUMP_TARGET))
		return true;
	push(tracer, &tracer->deferred, path);
	return false;
}

/* Traces one instruction. Returns whether the path goes on to the next. */
static bool step(struct tracer *tracer, struct path *path)
{
	struct decoded instruction;

	tracer_decode(tracer, path->at, &instruction);
	if (instruction.flow == FLOW_INVALID) {
		if (!path->follows_call)
			judge(tracer, VERDICT_CONFLICT);
		return false;
	}
	record(tracer, path->at, instruction.size, frame_rule(&path->frame));
	path->had_frame |= !frame_is_empty(&path->frame);
	/* An indirect jump is a tail call if the function has just taken its frame down. */
	if (instruction.flow == FLOW_RETURN ||
	    (instruction.flow == FLOW_INDIRECT && path->had_frame && frame_is_empty(&path->frame)))
		leave(tracer, &path->frame);
	frame_apply(&path->frame, &instruction);
	path->at += instruction.size;
	path->follows_call &= instruction.flow == FLOW_NOP;

	if (instruction.flow == FLOW_SYSCALL)
		path->syscall_end = path->at;
	if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
		jump(tracer, *path, instruction.target);
	if (instruction.flow == FLOW_INDIRECT && !frame_is_empty(&path->frame))
		push(tracer, &tracer->switches, path);
	if (instruction.flow != FLOW_CALL)
		return instruction.flow < FLOW_JUMP;
	if (frame_can_call(&path->frame))
		judge(tracer, VERDICT_CALLS);
	return goes_on_after_call(tracer, path, instruction.target);
}

static void follow(struct tracer *tracer, struct path path)
{
	while (path.at < tracer->size && !trace_new_thread(tracer, &path)) {
		if (frame_is_overrun(&path.frame) || tracer->budget <= 0 || tracer->err) {
			judge(tracer, VERDICT_CONFLICT);
			return;
		}
		if (tracer->numbers[path.at]) {
			join(tracer, &path);
			return;
		}
		if (!step(tracer, &path))
			return;
	}
}

bool trace(struct tracer *tracer, __u32 at, const struct frame *frame, enum verdict needed)
{
	const size_t switches = tracer->switches.count;
	struct paths *pending = &tracer->pending, *deferred = &tracer->deferred;

	pending->count = deferred->count = tracer->after_call_count = 0;
	tracer->first = tracer->count;
	tracer->verdict = VERDICT_NO_EVIDENCE;
	follow(tracer, (struct path){ .at = at, .frame = *frame });
	for (size_t next = 0; tracer->verdict != VERDICT_CONFLICT;) {
		if (pending->count)
			follow(tracer, pending->all[--pending->count]);
		else if (next < deferred->count)
			follow(tracer, deferred->all[next++]);
		else
			break;
	}
	if (tracer->verdict >= needed && tracer->numbers[at])
		return true;
	while (tracer->count > tracer->first)
		tracer->numbers[tracer->traced[--tracer->count].at] = 0;
	tracer->switches.count = switches;
	return false;
}
