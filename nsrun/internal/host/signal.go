//go:build linux

package host

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Action is the kernel's struct sigaction. In every architecture's layout, the zero
// Action is SIG_DFL with no flags.
type Action struct {
	handler uintptr
	_       [3]uint64
}

// Ignore is SIG_IGN.
var Ignore = Action{handler: 1}

// Ignores reports whether the action is SIG_IGN.
func (a *Action) Ignores() bool { return a.handler == Ignore.handler }

// SetAction returns the action of sig, and replaces it unless action is nil. The Go
// runtime does not learn of that.
func SetAction(sig unix.Signal, action *Action) *Action {
	const maskSize = 8
	old := new(Action)
	// Only SIGKILL and SIGSTOP can fail, and they have no other action.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
	return old
}

// RestoreDefault sets the action of sig to SIG_DFL.
func RestoreDefault(sig unix.Signal) { SetAction(sig, &Action{}) }

// Block keeps this goroutine on its thread, with a standard signal blocked there.
func Block(sig unix.Signal) (unblock func()) {
	runtime.LockOSThread()
	var block, old unix.Sigset_t
	block.Val[0] = 1 << (sig - 1)
	// With valid arguments these cannot fail.
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &block, &old)
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
		runtime.UnlockOSThread()
	}
}

// SetForeground gives the controlling terminal to a process group, even from the background.
func SetForeground(tty, group int) error {
	defer Block(unix.SIGTTOU)()
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, group)
}

// Raise kills this process with a signal that has killed its command.
func Raise(sig unix.Signal) {
	// The command has dumped its own core, if it was going to.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	RestoreDefault(sig)
	// Sent to this very thread, it is delivered before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
}
