/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The readers' messages advise flags of the command line. This returns a copy that advises the
 * request's parameters instead, or NULL when out of memory. The caller frees it.
 */
char *reword_for_http(const char *messages);
