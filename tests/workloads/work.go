// SPDX-License-Identifier: MIT

// Goroutines, leaves, assembly and the collector, for as many seconds as the argument says.
package main

import (
	"crypto/sha512"
	"os"
	"sort"
	"strconv"
	"time"
)

//go:noinline
func leaf(n int) int {
	for i := 0; i < 300; i++ {
		n = n*31 + i
	}
	return n
}

//go:noinline
func shuffle(done chan int) {
	rows := []string{}
	for i := 0; i < 2000; i++ {
		rows = append(rows, strconv.Itoa(leaf(i)))
	}
	sort.Strings(rows)
	sha512.Sum512(make([]byte, 1<<17))
	done <- len(rows)
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	done := make(chan int)
	for end := time.Now().Add(length); time.Now().Before(end); <-done {
		go shuffle(done)
	}
}
