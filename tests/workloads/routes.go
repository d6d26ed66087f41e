// SPDX-License-Identifier: MIT

// A server that labels each request, and serves it in a goroutine of its own.
//
//	routes faults N  request n has the labels route and n, and takes 1 + n%3 faults in touch().
//	                 One more follows with no labels.
//	routes split N   the requests spin and sleep alike. Three in four are for /cart.
//	                 Each prints "heavy" or "light", and the ns that it slept.
//	routes odd 1     takes one fault with each of some sets of labels that meet the limits.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

//go:noinline
func touch(page []byte) {
	page[0] = 1
}

func fault(count int) {
	for i := 0; i < count; i++ {
		page, _ := syscall.Mmap(-1, 0, 1, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		touch(page)
		syscall.Munmap(page)
	}
}

func threadTime() int64 {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

// As in programs/program.h, a stall of the CPU counts for at most 1 ms.
//
//go:noinline
func spin(ns int64) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for last := threadTime(); ns > 0; {
		now := threadTime()
		if now-last > 1e6 {
			last = now - 1e6
		}
		ns -= now - last
		last = now
	}
}

// This blocks the thread, as reading a file does. time.Sleep would only park the goroutine.
//
//go:noinline
func block(ns int64) {
	for left := syscall.NsecToTimespec(ns); syscall.Nanosleep(&left, &left) != nil; {
	}
}

func with(work func(), labels ...string) {
	pprof.Do(context.Background(), pprof.Labels(labels...), func(context.Context) { work() })
}

func numbered(name string, count int, value string) []string {
	labels := []string{"case", name}
	for i := 1; i < count; i++ {
		labels = append(labels, fmt.Sprintf("k%02d", i), value)
	}
	return labels
}

func odd() {
	once := func() { fault(1) }
	with(once, "case", "bytes", "a,b=%", "x=\xff\n%41,\"y\"", "pid", "mine", "empty", "")
	with(once, "case", "long", "fits", strings.Repeat("v", 127), "cut", strings.Repeat("v", 128),
		strings.Repeat("k", 63), "v", strings.Repeat("k", 64), "v")
	with(once, numbered("twelve", 12, "v")...)
	with(once, numbered("many", 20, "v")...)
	with(once, numbered("large", 10, strings.Repeat("v", 120))...)
}

func serve(mode string, n int) {
	route, share := "/cart", "heavy"
	if n%4 == 0 {
		route, share = "/search", "light"
	}
	switch mode {
	case "faults":
		with(func() { runtime.Gosched(); fault(1 + n%3) }, "route", route, "n", strconv.Itoa(n))
		fault(1)
	case "split":
		with(func() {
			spin(10e6)
			began := time.Now()
			block(50e6)
			fmt.Println(share, time.Since(began).Nanoseconds())
		}, "route", route)
	default:
		odd()
	}
}

func main() {
	var served sync.WaitGroup
	count, _ := strconv.Atoi(os.Args[2])
	slots := make(chan bool, 4)
	for n := 1; n <= count; n++ {
		served.Add(1)
		slots <- true
		go func(n int) {
			defer served.Done()
			serve(os.Args[1], n)
			<-slots
		}(n)
	}
	served.Wait()
}
