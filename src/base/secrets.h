/* SPDX-License-Identifier: MIT */
/* Small files that hold a token, a key or headers. The functions do nothing if path is NULL. */
#pragma once

#include "base/base.h"

/* Reads a text file, less its byte order mark. Logs its errors. The caller frees *ret either way. */
int read_secret(const char *path, char **ret);

/* Also removes the blanks around the token. Returns -EILSEQ, without logging, unless it is one
 * word. */
int read_token(const char *path, char **ret);

void warn_of_public_token(const char *path);
