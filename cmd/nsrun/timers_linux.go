package main

import (
	"syscall"
	"time"
)

// slowMonitor keeps the Go runtime's monitor thread out of the broker's way. That wakes
// every 20 µs in a burst of calls, unless its timers may be late. Any later, and so would
// be the broker's own pauses.
//
// A child would inherit this, so it comes after the start. It does nothing with cgo.
func slowMonitor() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
