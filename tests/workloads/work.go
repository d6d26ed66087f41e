// SPDX-License-Identifier: MIT

// Runs goroutines, leaf functions, assembly and the collector. The argument is seconds of CPU time.
package main

import (
	"crypto/sha512"
	"os"
	"sort"
	"strconv"
	"syscall"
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

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	done := make(chan int)
	for ; cpuTime() < length; <-done {
		go shuffle(done)
	}
}
