// SPDX-License-Identifier: MIT

// Takes one page fault in a call that is inlined twice over. The tests know these line numbers.
package main

import "syscall"

func inner(page []byte) {
	page[0] = 1
}

func middle(page []byte) {
	inner(page)
}

//go:noinline
func outer(page []byte) {
	middle(page)
}

func main() {
	page, _ := syscall.Mmap(-1, 0, 1, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	outer(page)
}
