// SPDX-License-Identifier: MIT

// Spends its time on the system stack, in each way that Go gets there, until it is killed.
package main

/*
extern void callback(void);

static __attribute__((noinline)) void spin(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static __attribute__((noinline)) void in_c(void)
{
	spin();
	callback();
	spin();
}
*/
import "C"

import "runtime"

var kept []byte

//go:noinline
func descend(depth int) int {
	var pad [128]int
	pad[depth] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + pad[depth/2]
}

//go:noinline
func grows() {
	descend(100)
}

// A large allocation takes its pages under runtime.systemstack.
//
//go:noinline
func allocates() {
	for i := 0; i < 10; i++ {
		kept = make([]byte, 40000)
	}
}

// This moves the goroutine's stack while C code is running.
//
//export callback
func callback() {
	descend(30)
}

//go:noinline
func callsC() {
	C.in_c()
}

//go:noinline
func yields() {
	for i := 0; i < 200; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func run(work func(), done chan bool) {
	work()
	done <- true
}

func main() {
	done := make(chan bool)
	for {
		for _, work := range []func(){grows, allocates, callsC, yields} {
			go run(work, done)
			<-done
		}
	}
}
