//go:build linux

package initproc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// signalAll signals every process in the sandbox. Any of them may have just ended.
func (p *process) signalAll(sig unix.Signal) {
	if p.ownsPIDs {
		_ = unix.Kill(-1, sig)
		return
	}
	// Without children a keeper has no descendants, and need not read all of /proc.
	if errors.Is(unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
		return
	}
	for _, pid := range host.Descendants(os.Getpid()) {
		_ = unix.Kill(pid, sig)
	}
}

// endAll returns when the init is alone.
func (p *process) endAll() {
	// go does not reap its cache helper. Once we have, signalAll often has nothing to search for.
	_, _ = unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
	for first := true; ; first = false {
		// Nothing can fork past process 1's signal, but it can past a keeper's.
		if first || !p.ownsPIDs {
			p.signalAll(unix.SIGKILL)
		}
		if _, err := unix.Wait4(-1, nil, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return
		}
	}
}
