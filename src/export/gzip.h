/* SPDX-License-Identifier: MIT */
/* A gzip stream into a file, for protobuf-c to pack messages to. */
#pragma once

#define ZLIB_CONST
#include <protobuf-c/protobuf-c.h>
#include <zlib.h>

#include "base/base.h"

struct gzip {
	ProtobufCBuffer buffer;
	z_stream stream;
	FILE *out;
};

/* Errors of writing are left in out. */
int gzip_begin(struct gzip *gzip, FILE *out);
void gzip_end(struct gzip *gzip);
