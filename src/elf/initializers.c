// SPDX-License-Identifier: MIT
#include "elf/initializers.h"

#include "elf/decode.h"

#define MAX_FUNCTION_SIZE (64 * KIB)

struct known_value {
	__u64 value;
	bool is_known;
};

static int note_store(struct initialized_data *data, __u64 address, struct known_value value)
{
	struct known_value *stored =
		dict_get(&data->stores, &address, sizeof(address), sizeof(*stored), NULL);

	if (!stored)
		return -ENOMEM;
	*stored = value;
	return 0;
}

static int apply(struct initialized_data *data, const struct operation *operation,
		 struct known_value registers[REGISTER_COUNT])
{
	struct known_value *reg = &registers[operation->reg];
	struct known_value sum = registers[operation->base];

	sum.value += operation->number;
	switch (operation->kind) {
	case OP_SET:
		*reg = (struct known_value){ .value = operation->number, .is_known = true };
		return 0;
	case OP_ADD:
		*reg = sum;
		return 0;
	case OP_STORE:
		return sum.is_known ? note_store(data, sum.value, *reg) : 0;
	default:
		reg->is_known = false;
		return 0;
	}
}

static int execute(struct initialized_data *data, const struct decoded *instruction,
		   struct known_value registers[REGISTER_COUNT])
{
	const struct known_value constant = { .value = instruction->constant, .is_known = true };
	int err = 0;

	for (__u32 i = 0; !err && i < instruction->count; i++)
		err = apply(data, &instruction->operations[i], registers);
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (instruction->clobbered & 1U << reg)
			registers[reg] = instruction->is_adrp ? constant : (struct known_value){};
	if (!err && instruction->stores_at)
		err = note_store(data, instruction->stores_at, constant);
	return err;
}

static int follow_function(struct initialized_data *data, __u64 address, __u8 *code)
{
	struct known_value registers[REGISTER_COUNT] = {};
	struct decoded instruction = {};
	struct segment rest;
	size_t size;
	int err = 0;

	if (!elf_segment_from(data->file, address, &rest))
		return 0;
	size = MIN(rest.size, MAX_FUNCTION_SIZE);
	if (!elf_read_code(data->file, address, code, size))
		return 0;
	for (size_t at = 0; !err && at < size && instruction.flow < FLOW_JUMP;
	     at += instruction.size) {
		if (data->file->machine == EM_AARCH64)
			decode_arm64(code + at, size - at, address + at, &instruction);
		else
			decode_x86(code + at, size - at, address + at, &instruction);
		err = execute(data, &instruction, registers);
	}
	return err;
}

int initializers_read(struct initialized_data *data)
{
	AUTO(free_ptr) __u8 *code = malloc(MAX_FUNCTION_SIZE);
	int err = code ? 0 : -ENOMEM;
	GElf_Shdr array;

	if (!elf_section_data(data->file, elf_section(data->file, ".init_array", &array)))
		return err;
	for (__u64 at = 0; !err && at < array.sh_size; at += sizeof(__u64))
		err = follow_function(data, elf_read_pointer(data->file, &array, at), code);
	return err;
}

void initializers_release(struct initialized_data *data)
{
	dict_clear(&data->stores, NULL);
}

bool initialized_word(const struct initialized_data *data, __u64 address, __u64 *ret)
{
	const struct known_value *stored = dict_find(&data->stores, &address, sizeof(address));

	if (!stored)
		return elf_read_data(data->file, address, ret, sizeof(*ret));
	*ret = stored->value;
	return stored->is_known;
}
