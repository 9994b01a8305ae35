//go:build linux

package initproc

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/landlock"
	"github.com/nsrun/nsrun/nsrun/internal/run/survey"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// await returns how the command ended, first running any set-up commands. A
// signal that kills one of those ends the run as it would have later.
func (p *process) await() (unix.WaitStatus, error) {
	for _, script := range p.spec.Setup {
		if status, err := p.runSetup(script); err != nil || status != 0 {
			return status, err
		}
	}
	if len(p.spec.Setup) > 0 {
		if err := p.launchCommand(); err != nil {
			return 0, err
		}
	}
	if len(p.spec.Args) == 0 {
		p.reapUntilClosed()
		return 0, nil
	}
	return p.reapUntilCommandEnds(), nil
}

// endAndSurvey kills what is left, and tells of it if the spec asks.
func (p *process) endAndSurvey(status unix.WaitStatus) (left survey.Result) {
	p.mu.Lock()
	p.abandoned = true
	p.mu.Unlock()
	if p.survey != nil {
		left = p.survey.End(status == 0, p.endAll)
	} else {
		p.endAll()
	}
	if status != 0 {
		left.Made = survey.MadeSince(p.directories, p.sandbox.Parents)
	}
	return left
}

func (p *process) reapUntilCommandEnds() unix.WaitStatus {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			panic(err)
		case pid != p.command:
			p.reaped(pid, status)
		case !status.Stopped():
			return status
		case p.spec.Session == wire.OwnGroup:
			_ = p.conn.Send(wire.Event{Kind: wire.Stopped, Status: status})
		}
	}
}

// costly reports whether the processes that have ended used more than next to nothing.
func costly() bool {
	const cpu, kibibytes = 50 * time.Millisecond, 32 << 10
	var used unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_CHILDREN, &used)
	return err != nil || time.Duration(used.Utime.Nano()+used.Stime.Nano()) > cpu || used.Maxrss > kibibytes
}

// abandon ends the sandbox for a supervisor that has gone. Once the command
// runs, killing it leads to the usual orderly end.
func (p *process) abandon() {
	select {
	case <-p.started:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.abandoned = true
		p.close()
		p.signalAll(unix.SIGKILL)
	default:
		p.removeScratch()
		unix.Exit(1)
	}
}

func (p *process) removeScratch() {
	if p.sandbox.Scratch != "" {
		landlock.Sweep(p.sandbox.Scratch)
	}
}

// removeScratchAfter leaves the supervisor time to copy outputs from there. It removes
// the directory too, unless it has been killed.
func (p *process) removeScratchAfter(last wire.Event) {
	if p.sandbox.Scratch != "" && last.Kind == wire.Exited {
		<-p.dismissed
	}
	p.removeScratch()
}

// releaseLayers unmounts the kept layers before it lets the next run have them.
// Exiting would do both, but in no certain order.
func (p *process) releaseLayers() {
	if len(p.layerLocks) == 0 || unix.Chdir("/") != nil {
		return
	}
	for _, m := range slices.Backward(p.sandbox.Mounts) {
		if m.Kind == mounts.Overlay && m.Layer != "" && unix.Unmount(m.Target, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) != nil {
			return
		}
	}
	for _, dir := range p.workDirs {
		// This holds any volatile mark. The next run would remove it on its caller's clock.
		_ = host.Remove(context.Background(), dir, "work")
	}
	for _, lock := range p.layerLocks {
		_ = unix.Flock(lock.FD, unix.LOCK_UN)
	}
}

// openWorkDirs opens the work directories of the first few kept layers, while
// they can still be reached. Holding many would grow the descriptor table.
func openWorkDirs(list []mounts.Mount) (dirs []int) {
	const most = 12
	for _, m := range list {
		if m.Layer == "" || len(dirs) == most {
			continue
		}
		if dir, err := host.Open(unix.AT_FDCWD, m.Layer+"/work", unix.O_PATH|unix.O_DIRECTORY); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
