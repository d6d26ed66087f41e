/* SPDX-License-Identifier: MIT */
/* Demangles C++ and Rust symbols. */
#pragma once

/*
 * Returns the name in new memory. Returns NULL if the symbol is not mangled, if it is over 256 KiB
 * long, or if it would demangle to more than 1 MiB.
 */
char *symbol_demangle(const char *symbol);
