// SPDX-License-Identifier: MIT
#include "formats/protobuf.h"

struct file_buffer {
	ProtobufCBuffer buffer; /* first: see append() */
	FILE *out;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	fwrite(data, 1, size, ((struct file_buffer *)buffer)->out);
}

void protobuf_write(const ProtobufCMessage *message, FILE *out)
{
	struct file_buffer file = { .buffer.append = append, .out = out };

	protobuf_c_message_pack_to_buffer(message, &file.buffer);
}
