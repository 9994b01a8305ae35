//go:build linux

// Package terminal lets a sandboxed command stand in for the process that
// supervises it, as far as signals, job control and the terminal go.
//
// The command always uses the caller's own terminal, so nothing is relayed and no
// mode is changed. What varies is its process group. In the caller's, the kernel does all
// the work. In one of its own, which `kill 0` cannot leave, signals, stops and the
// foreground are passed between the two groups.
package terminal

import (
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// A Console ties one run to this process's signals and terminal.
type Console struct {
	Session  wire.Session
	Terminal wire.Terminal

	send    func(wire.Signal)
	signals chan os.Signal
	stops   chan unix.Signal
	done    chan struct{}
	// stopFollowing returns once the fields below no longer change.
	stopFollowing func()
	restoreStop   func()

	tty    int           // the controlling terminal, or -1
	modes  *unix.Termios // its modes at the start, if our group was its foreground
	leader bool          // whether this process leads its group, as a shell's job does

	usesTerminal bool // whether the command's own group is to be the foreground when ours would be
	interrupted  bool // whether we passed on a SIGINT
	// releaseStop is set from passing on a SIGTSTP until the command has stopped or is continued.
	releaseStop func()
}

// A Command is what decides the process group.
type Command struct {
	Args []string
	// Files maps the command's descriptor numbers to ours.
	Files map[int]int
	// Scoped means that its signals cannot reach the caller, whatever its group.
	Scoped bool
}

// Open chooses the command's process group. send delivers a signal inside.
func Open(command Command, send func(wire.Signal)) *Console {
	c := &Console{
		Session: wire.OwnGroup, send: send, leader: unix.Getpgrp() == unix.Getpid(),
		signals: make(chan os.Signal, 16), stops: make(chan unix.Signal), done: make(chan struct{}),
		stopFollowing: func() {}, restoreStop: func() {},
	}
	var err error
	if c.tty, err = unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
		return c
	}
	foreground := c.inForeground()
	if foreground {
		c.modes, _ = unix.IoctlGetTermios(c.tty, unix.TCGETS) // a terminal that has hung up has none
	}
	switch {
	case !command.onTerminal(0) || !command.onTerminal(1):
		// A pager in the same pipeline needs the terminal too.
		c.Session = wire.SharedGroup
	case c.leader && foreground:
		c.Terminal, c.usesTerminal = wire.TerminalAtOnce, true
	case !command.Scoped || command.endsInPlainShell():
		c.Terminal = wire.TerminalOnDemand
	default:
		c.Session = wire.SharedGroup
	}
	return c
}

func (c Command) onTerminal(number int) bool {
	fd, ok := c.Files[number]
	// Only the controlling terminal tells its foreground group.
	_, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	return ok && err == nil
}

// endsInPlainShell reports whether the command may be an interactive dash or ash. As
// it exits, that gives the terminal to the group that it started in, and fails if that
// has no number in its pid namespace.
func (c Command) endsInPlainShell() bool {
	for _, arg := range slices.Backward(c.Args) {
		if !strings.HasPrefix(arg, "-") {
			return slices.Contains([]string{"sh", "dash", "ash"}, path.Base(arg))
		}
	}
	return false
}

func (c *Console) inForeground() bool {
	group, err := unix.IoctlGetUint32(c.tty, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// RelaySignals catches signals and passes them on. It comes before the command can start.
func (c *Console) RelaySignals() {
	for _, sig := range wire.Relayed() {
		if !signal.Ignored(sig) {
			signal.Notify(c.signals, sig)
		}
	}
	if c.Session == wire.OwnGroup {
		signal.Notify(c.signals, unix.SIGCONT, unix.SIGWINCH)
		c.restoreStop = catchStop(c.signals)
	}
	var following sync.WaitGroup
	following.Go(c.follow)
	c.stopFollowing = sync.OnceFunc(func() {
		close(c.done)
		following.Wait()
	})
}

// Stopped tells of the signal that has stopped a command in a group of its own.
func (c *Console) Stopped(sig unix.Signal) { c.stops <- sig }

func (c *Console) follow() {
	defer c.endStop(&host.Ignore)
	var retry <-chan time.Time
	for {
		select {
		case sig := <-c.signals:
			if c.pass(sig.(unix.Signal)); sig == unix.SIGCONT {
				retry = nil
			} else if sig == unix.SIGTSTP && orphaned() {
				// We would not hear if it stopped only a child of the command.
				retry = time.After(retryDelay)
			}
		case sig := <-c.stops:
			if c.followStop(sig) {
				retry = time.After(retryDelay)
			}
		case <-retry:
			c.resume()
		case <-c.done:
			return
		}
	}
}

func (c *Console) pass(sig unix.Signal) {
	switch sig {
	case unix.SIGCONT:
		c.resume()
	case unix.SIGTSTP:
		// Ours is pending first, so that a SIGCONT counts as soon as the command has stopped.
		c.endStop(&host.Ignore)
		c.releaseStop = holdStop(sig)
		fallthrough
	case unix.SIGWINCH:
		c.send(wire.Signal{Number: sig, To: wire.Group})
	default:
		c.interrupted = c.interrupted || sig == unix.SIGINT
		c.send(wire.Signal{Number: sig, To: wire.AsSent, Caught: time.Now().UnixNano()})
	}
}

// Finish gives the terminal back.
func (c *Console) Finish(status unix.WaitStatus) {
	c.stopFollowing()
	if !c.reclaim() || !c.usesTerminal || !status.Signaled() {
		return
	}
	// A shell does this after a job that was killed, but nsrun may not end that way.
	if c.leader && c.modes != nil {
		_ = unix.IoctlSetTermios(c.tty, unix.TCSETS, c.modes)
	}
	// A calling script learns of Ctrl-C by its own copy of the signal, which the
	// terminal did not send.
	if !c.leader && !c.interrupted && status.Signal() == unix.SIGINT {
		_ = unix.Kill(0, unix.SIGINT)
	}
}

// reclaim takes the terminal back if it was left with a group that is now gone. A living
// group got it from the caller's shell, and keeps it.
func (c *Console) reclaim() bool {
	if c.modes == nil && !c.usesTerminal {
		return false
	}
	group, err := unix.IoctlGetUint32(c.tty, unix.TIOCGPGRP)
	if err != nil || int(group) == unix.Getpgrp() || group != 0 && unix.Kill(-int(group), 0) != unix.ESRCH {
		return false
	}
	return host.SetForeground(c.tty, unix.Getpgrp()) == nil
}

// Close restores the terminal and the handling of signals.
func (c *Console) Close() {
	c.stopFollowing()
	if c.tty >= 0 {
		c.reclaim() // from a command that could not start
		unix.Close(c.tty)
	}
	signal.Stop(c.signals)
	c.restoreStop()
}
