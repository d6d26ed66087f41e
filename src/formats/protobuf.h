/* SPDX-License-Identifier: MIT */
/* Writes protobuf messages to a file. Concatenated messages of one type read as one. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/base.h"

/* Write errors are left for the caller to find with ferror(). */
void protobuf_write(const ProtobufCMessage *message, FILE *out);
