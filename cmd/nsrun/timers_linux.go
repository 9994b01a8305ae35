package main

import (
	"syscall"
	"time"
)

// slowMonitor keeps the Go runtime's monitor thread out of the broker's way. The monitor
// wakes every 20 µs in a burst of calls, and timer slack lets it sleep. More than a
// millisecond would slow the broker's retries.
//
// Children inherit slack, so none may start afterwards. In a cgo build the call fails, harmlessly.
func slowMonitor() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
