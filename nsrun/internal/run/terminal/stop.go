//go:build linux

package terminal

import (
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// retryDelay is how long a stopped command waits if no SIGCONT comes. None does when
// another run gives up the terminal, or if the kernel has declined to stop a group that no
// shell could continue.
const retryDelay = 100 * time.Millisecond

// followStop does to this job what the signal that stopped the command would have done,
// and reports whether the command is to be continued soon.
func (c *Console) followStop(sig unix.Signal) (retry bool) {
	needsTerminal := c.Terminal != wire.NoTerminal && (sig == unix.SIGTTIN || sig == unix.SIGTTOU)
	c.usesTerminal = c.usesTerminal || needsTerminal
	switch {
	case c.releaseStop != nil:
		c.endStop(&host.Action{})
	case needsTerminal && c.inForeground():
		c.resume()
		return false
	case needsTerminal && !c.leader:
		// Another run in this job may have the terminal, and must go on.
	case needsTerminal:
		stopGroup(sig)
	case c.usesTerminal:
		stopGroup(unix.SIGTSTP)
	default:
		return false // whoever stopped the command will continue it
	}
	return true
}

// orphaned reports whether no shell could continue our group, as it is the first of its session.
func orphaned() bool {
	session, err := unix.Getsid(0)
	return err == nil && session == unix.Getpgrp()
}

func (c *Console) resume() {
	c.endStop(&host.Ignore)
	to := wire.Group
	if c.usesTerminal && c.inForeground() {
		to = wire.Foreground
	}
	c.send(wire.Signal{Number: unix.SIGCONT, To: to})
}

// holdStop makes sig pending on this goroutine's thread. It takes effect when it is released,
// unless a SIGCONT has discarded it.
func holdStop(sig unix.Signal) (release func()) {
	release = host.Block(sig)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	return release
}

// endStop delivers the SIGTSTP that we hold, if any, under an action: the default stops us,
// and Ignore drops it. One that the command ignores is held until that next stops or is
// continued. Only the goroutine that called holdStop may call this.
func (c *Console) endStop(action *host.Action) {
	if c.releaseStop != nil {
		defer host.SetAction(unix.SIGTSTP, host.SetAction(unix.SIGTSTP, action))
		c.releaseStop()
		c.releaseStop = nil
	}
}

// stopGroup sends sig to our group, and returns when this process runs again.
func stopGroup(sig unix.Signal) {
	defer host.SetAction(sig, host.SetAction(sig, &host.Action{}))
	// Another thread may take the group's copy some time later. This thread's own holds
	// it up until then, and the SIGCONT discards whichever is left.
	defer holdStop(sig)()
	_ = unix.Kill(0, sig)
}

// goStopAction is the runtime's handler for SIGTSTP. The runtime installs it once and
// never removes it, which would leave a program deaf to Ctrl-Z after its first run.
var goStopAction = sync.OnceValue(func() *host.Action { return host.SetAction(unix.SIGTSTP, nil) })

// catchStop has SIGTSTP sent to a channel.
func catchStop(to chan os.Signal) (restore func()) {
	before := host.SetAction(unix.SIGTSTP, nil)
	signal.Notify(to, unix.SIGTSTP)
	host.SetAction(unix.SIGTSTP, goStopAction())
	return func() { host.SetAction(unix.SIGTSTP, before) }
}
