//go:build linux

package initproc

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/run/landlock"
	"github.com/nsrun/nsrun/nsrun/internal/run/seccomp"
	"github.com/nsrun/nsrun/nsrun/internal/run/trace"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// A built sandbox has all but its last steps done.
type built struct {
	sockets wire.Files
	// confine comes before the command starts, and serve after.
	confine func() error
	serve   func()
}

// buildNamespaces makes the sandbox out of the init's own namespaces.
func (p *process) buildNamespaces(awaitSignals func() error) (b built, err error) {
	defer unix.Umask(unix.Umask(0))
	tree, err := mounts.NewTree()
	if err != nil {
		return b, blocked(err)
	}
	// If this cannot be sent, nothing can be received either.
	_ = p.conn.Send(wire.Event{Kind: wire.Ready})
	streams, err := p.receive()
	if err != nil {
		return b, blocked(err)
	}
	p.tree = tree
	p.workDirs = openWorkDirs(p.sandbox.Mounts)
	if err := p.streams.adopt(tree, streams); err != nil {
		return b, err
	}
	if limits := p.sandbox.Limits; limits.MaxProcs > 0 {
		_ = awaitSignals() // it needs threads
		if err := limitProcesses(limits.MaxProcs, limits.ByPIDs); err != nil {
			return b, fault.Setting("max-procs", "", "cannot limit processes: %v", err).
				Fix("for root, --max-procs needs a writable /proc/sys and at least 8 for each CPU less 300; or run as an ordinary user")
		}
	}
	var sockets wire.Files
	awaitNetwork := background(func() (err error) { sockets, err = p.openNetwork(); return err })
	b.confine = p.confineThread(func() error { return confine(p.sandbox.Limits) }, p.confineInRoot)
	var once sync.Once
	warn := func(f *fault.Error) { once.Do(func() { _ = p.conn.Send(wire.Event{Kind: wire.Lapsed, Fault: *f}) }) }
	w := newWatcher(func(err error) {
		warn(fault.New("locks and masks may not come back if their files are replaced during this run: %v", err).
			Fix("raise fs.inotify.max_user_instances or max_user_watches"))
	})
	p.inotify = w.events
	restorer := newRestorer(tree, w, &p.sandbox)
	if err := tree.Enter(p.sandbox.Mounts); err != nil {
		return b, mountFault(err)
	}
	refreshScratch := startScratch(tree, w, p.sandbox.Locks)
	if err := restorer.restore(nil); err != nil {
		return b, mountFault(err)
	}
	if err := errors.Join(awaitNetwork(), awaitSignals()); err != nil {
		return b, err
	}
	b.sockets = sockets
	b.serve = func() {
		go w.serve(func(appeared map[string]bool) {
			refreshScratch(appeared)
			if err := restorer.restore(appeared); err != nil {
				warn(fault.New("a file was replaced, and is no longer protected: %v", err).Fix("start the command again"))
			}
		})
	}
	return b, nil
}

// confineInRoot takes the steps that need the new root.
func (p *process) confineInRoot() error {
	if err := scope(p.sandbox.Limits); err != nil {
		return err
	}
	return p.listen()
}

// listen hands the supervisor the calls that it is to see.
func (p *process) listen() error {
	if !p.sandbox.Trace && (p.sandbox.Survey == nil || !p.sandbox.Survey.Strict) {
		return nil
	}
	listener, err := seccomp.Listen(trace.Calls(p.sandbox.Trace))
	if errors.Is(err, unix.EBUSY) && !p.sandbox.Trace {
		f := fault.New("--deny-leaks: calls are being watched already, so a write to the home will succeed, and fail the run at its end")
		return p.conn.Send(wire.Event{Kind: wire.Lapsed, Fault: *f})
	} else if err != nil {
		return fault.New("cannot trace: %v", err).Fix("only one tracer of this kind can be active, so drop --trace, or the outer nsrun's --trace or --deny-leaks")
	}
	defer unix.Close(listener)
	p.listening = true
	// At once, since this thread's own calls now wait for an answer too.
	return p.conn.Send(wire.Event{Kind: wire.Listening}, wire.File{Role: wire.Listener, FD: listener})
}

// buildNothing is for a command that the supervisor's ruleset confines, or that runs in
// the caller's own sandbox.
func (p *process) buildNothing(awaitSignals func() error) (built, error) {
	streams, err := p.receive()
	if err != nil {
		return built{}, err
	}
	nothing := func() error { return nil }
	b := built{serve: func() {}, confine: func() error { return p.confineThread(nothing, p.listen)() }}
	if ruleset := p.rulesetFD; ruleset >= 0 {
		b.confine = func() error { return p.standOnFloor(landlock.Ruleset(ruleset)) }
	}
	return b, errors.Join(p.streams.adopt(nil, streams), awaitSignals())
}
