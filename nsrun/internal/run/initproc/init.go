//go:build linux

// Package initproc is the process that starts the command and outlasts it. Importing
// it is enough: when the binary is executed under [host.InitName] or [KeeperName], it
// never reaches main.
//
// The init decides nothing. It builds what the [wire.Sandbox] says, starts the
// [wire.Process], reaps, and ends every process in the sandbox when its socket closes.
package initproc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/survey"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// KeeperName is the argv[0] of an init that has no namespaces of its own.
const KeeperName = "nsrun-keeper"

func init() {
	if len(os.Args) != 1 {
		return
	}
	// The pid matters: process 1 signals pid -1.
	ownsPIDs := os.Args[0] == host.InitName && os.Getpid() == 1
	if !ownsPIDs && os.Args[0] != KeeperName {
		return
	}
	p := &process{conn: wire.NewConn(wire.InitSocket), ownsPIDs: ownsPIDs, terminal: -1, link: -1}
	last := p.run()
	// If this cannot be sent, nobody is left to tell.
	_ = p.conn.Send(last)
	// Closing this takes the kernel 10 ms, and the link as long. An exit would wait for each in turn.
	go p.inotify.Close()
	p.removeScratchAfter(last)
	p.releaseLayers()
	p.closeLink(last)
	// Not os.Exit, which would run the exit hooks of a test binary.
	unix.Exit(0)
}

// A process is the init's state.
type process struct {
	conn *wire.Conn
	// ownsPIDs is false for a keeper, which adopts orphans as a subreaper.
	ownsPIDs     bool
	sandbox      wire.Sandbox
	spec         wire.Process
	streams      streams
	groupSignals groupSignals
	terminal     int             // the one that the command's group may be given, or -1
	allowed      chan struct{}   // closed once the supervisor is ready to pass on signals
	started      chan struct{}   // closed once signals can be delivered
	open         chan struct{}   // closed once guests can start
	closing      context.Context // ends a sandbox without a command
	close        context.CancelFunc
	tree         *mounts.Tree // nil for a keeper
	confined     chan func()  // work for the confined thread
	listening    bool         // the supervisor's tracer is
	survey       *survey.Survey
	directories  []string // those in the sandbox's Parents when the command started

	mu         sync.Mutex
	command    int            // the pid of the command, or of the set-up command before it
	abandoned  bool           // nothing more may start
	guests     map[int]*guest // by pid
	foreground bool           // whether the next program starts with the terminal

	rulesetFD  int
	cgroup     int // the directory of the command's, or -1
	layerLocks wire.Files
	workDirs   []int
	// dismissed is closed when the supervisor has closed its socket.
	dismissed chan struct{}
	link      int      // a copy of the packet socket, or -1
	inotify   *os.File // the watcher's, or nil
}

// run returns the last event.
func (p *process) run() (last wire.Event) {
	defer func() {
		if cause := recover(); cause != nil {
			last = wire.Event{Kind: wire.Failed, Fault: *fault.New("the init crashed: %v", cause)}
		}
	}()
	if err := p.start(); err != nil {
		return wire.Event{Kind: wire.Failed, Fault: *fault.From(err)}
	}
	status, err := p.await()
	last = wire.Event{Kind: wire.Exited, Status: status}
	if err != nil {
		last = wire.Event{Kind: wire.Failed, Fault: *fault.From(err)}
	}
	last.Left = p.endAndSurvey(status)
	last.Costly = costly()
	p.streams.finish()
	unix.Close(p.terminal)
	return last
}

func (p *process) start() error {
	// These steps need no message, so they overlap the supervisor's planning.
	if err := closeInherited(); err != nil {
		return fmt.Errorf("close inherited descriptors: %w", err)
	}
	for _, setting := range [][2]int{
		// This closes our part of /proc to the command, for every thread.
		{unix.PR_SET_DUMPABLE, 0},
		// A stopped init would not see its socket close. The signal also comes
		// when a mere thread of the supervisor ends, which is why it is no SIGKILL.
		{unix.PR_SET_PDEATHSIG, int(unix.SIGCONT)},
		{unix.PR_SET_CHILD_SUBREAPER, 1},
	} {
		if err := unix.Prctl(setting[0], uintptr(setting[1]), 0, 0, 0); err != nil {
			return fmt.Errorf("prctl %d: %w", setting[0], err)
		}
	}
	build := p.buildNothing
	if p.ownsPIDs {
		build = p.buildNamespaces
	}
	built, err := build(background(func() error { p.groupSignals.watch(); return nil }))
	if err != nil {
		return err
	}
	handover, err := p.handover()
	if err != nil {
		return err
	}
	handover = append(handover, built.sockets...)
	if err := built.confine(); err != nil {
		return err
	}
	<-p.allowed
	// Set-up commands need the supervisor's relays, which Started sets going.
	if len(p.spec.Setup) == 0 {
		if err := p.conn.Send(wire.Event{Kind: wire.Launching}); err != nil {
			return err
		}
		if err := p.launchCommand(); err != nil {
			return err
		}
	}
	close(p.started)
	defer handover.Close()
	if p.conn.Send(wire.Event{Kind: wire.Started}, handover...) != nil {
		p.abandon()
	}
	built.serve()
	time.AfterFunc(shortRun, unmapStartUp)
	return nil
}

// receive reads the sandbox and the process, and returns the streams of that.
func (p *process) receive() (streams wire.Files, err error) {
	var files wire.Files
	for more := true; more; more = p.sandbox.Early {
		var next wire.Sandbox
		if files, err = p.conn.Receive(&next); err != nil {
			return nil, err
		}
		p.sandbox = next
	}
	p.layerLocks, p.rulesetFD = files.With(wire.LayerLock), files.FD(wire.Ruleset)
	p.cgroup = files.FD(wire.Cgroup)
	if streams, err = p.conn.Receive(&p.spec); err != nil {
		return nil, err
	}
	p.allowed, p.started, p.dismissed = make(chan struct{}), make(chan struct{}), make(chan struct{})
	p.open, p.guests = make(chan struct{}), map[int]*guest{}
	p.closing, p.close = context.WithCancel(context.Background())
	go p.obey()
	return streams, nil
}

// background starts job, and returns a function that waits for its result.
func background(job func() error) func() error {
	wait := sync.OnceValue(job)
	go func() { _ = wait() }()
	return wait
}

// handover joins the process's session, and opens what the supervisor is to get.
func (p *process) handover() (files wire.Files, err error) {
	if p.spec.Session == wire.Detached {
		if _, err := unix.Setsid(); err != nil {
			return nil, fmt.Errorf("start a session: %w", err)
		}
	}
	if p.spec.Terminal != wire.NoTerminal {
		if p.terminal, err = unix.FcntlInt(p.streams.table()[0], unix.F_DUPFD_CLOEXEC, 3); err != nil {
			return nil, fmt.Errorf("keep the terminal: %w", err)
		}
		p.foreground = p.spec.Terminal == wire.TerminalAtOnce
	}
	for _, wanted := range p.sandbox.Wanted {
		dir, err := unix.Open(wanted.Path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", wanted.Path, err)
		}
		files = append(files, wire.File{Role: wanted.Role, FD: dir})
	}
	return files, nil
}

// obey delivers the supervisor's signals, and ends the sandbox when the
// supervisor has gone.
func (p *process) obey() {
	defer close(p.dismissed)
	allow := sync.OnceFunc(func() { close(p.allowed) })
	for {
		var signal wire.Signal
		files, err := p.conn.Receive(&signal)
		if errors.Is(err, unix.EMFILE) {
			continue // the guest finds its connection closed
		} else if err != nil {
			p.abandon()
			return
		}
		if allow(); signal.To != wire.Nobody {
			<-p.started
			p.deliver(signal)
		} else if guest := files.FD(wire.GuestSocket); guest >= 0 {
			go p.host(guest)
		}
	}
}
