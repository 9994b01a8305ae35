//go:build linux

package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state"
)

// Needs is what a plan asks of the store.
type Needs struct {
	Store   Store
	Project string
	// DiskScratch means that a tmpfs cannot be an overlay's upper directory,
	// as before Linux 6.6, so that throwaway layers go in the store.
	DiskScratch bool
}

// A Lease is one run's hold on the store. A layer is never written by two runs:
// the one that holds runningLock gets the kept layers, and any other sees them
// beneath throwaway ones.
type Lease struct {
	// Mounts is the plan's list with each layer made ready or replaced.
	Mounts []mounts.Mount
	// NotKept, if not nil, is why this run keeps nothing.
	NotKept error

	needs                            Needs
	root                             *os.Root
	users, running, mounted, scratch *state.Lock
	scratchDir                       string
	stopSweep                        func()
	// held has the mounts whose kept layers this run writes to.
	held    []mounts.Mount
	boot    string
	started bool
}

// Acquire prepares what list needs from the store. If the store is full or
// cannot be written, the run goes on with throwaway caches.
func Acquire(ctx context.Context, needs Needs, list []mounts.Mount) (*Lease, error) {
	l := &Lease{needs: needs, Mounts: slices.Clone(list)}
	if !slices.ContainsFunc(list, l.concerns) {
		return l, nil
	}
	err := l.prepare(ctx)
	if err == nil {
		return l, nil
	}
	l.Release()
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, refusal
	}
	l = &Lease{needs: needs, NotKept: err}
	for _, m := range list {
		switch {
		case m.Target == string(needs.Store) && unix.Access(m.Target, unix.F_OK) != nil:
			continue // nothing to hide
		case l.inStore(m.Source):
			m.Kind, m.Source = mounts.Tmpfs, ""
		case l.inStore(m.Layer):
			m.Layer = ""
		}
		if m.Spare = ""; m.Fallback == mounts.Writable {
			m.Fallback = mounts.Tmpfs
		}
		l.Mounts = append(l.Mounts, m)
	}
	return l, nil
}

func (l *Lease) projectDir() string { return string(l.needs.Store.Of(l.needs.Project)) }

func (l *Lease) inStore(name string) bool {
	return mounts.Within(name, string(l.needs.Store)) && mounts.Within(name, l.projectDir())
}

func (l *Lease) concerns(m mounts.Mount) bool {
	return l.inStore(m.Source) || l.inStore(m.Layer) || m.Target == string(l.needs.Store) ||
		m.Kind == mounts.Overlay && m.Layer == "" && l.needs.DiskScratch
}

func (l *Lease) relative(name string) string {
	return strings.TrimPrefix(name, string(l.needs.Store)+"/")
}

func (l *Lease) prepare(ctx context.Context) (err error) {
	if l.root, err = l.needs.Store.open(true); err != nil {
		return err
	}
	// On a full disk an overlay would mount, but read-only.
	if host.IsFull(string(l.needs.Store)) {
		return unix.ENOSPC
	}
	if err := l.join(ctx); err != nil {
		return err
	}
	for i := range l.Mounts {
		if err := l.prepareMount(&l.Mounts[i], i); err != nil {
			return err
		}
	}
	return nil
}

// join takes the project's locks, first renewing a project's directory that has expired.
func (l *Lease) join(ctx context.Context) (err error) {
	dir := path.Base(l.projectDir())
	if expired(l.root, dir) {
		// If it is in use, it serves a little longer.
		_ = retire(ctx, l.root, dir)
	}
	for l.users == nil || !l.users.Current(l.root, dir+usersLock) {
		l.users.Release()
		if err := l.root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if l.users, err = state.Take(ctx, l.root, dir+usersLock, unix.LOCK_SH, state.Teardown); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if _, err := l.root.Lstat(dir + "/project"); err != nil {
		if err := l.root.WriteFile(dir+"/project", []byte(l.needs.Project), 0o600); err != nil {
			return err
		}
	}
	if l.running, err = state.Take(ctx, l.root, dir+runningLock, unix.LOCK_EX, 0); err == nil {
		l.mounted, err = state.Take(ctx, l.root, dir+mountedLock, unix.LOCK_EX, state.Teardown)
	}
	if errors.Is(err, state.ErrInUse) {
		return nil
	}
	return err
}

// MountLocks returns what the init must hold until it has unmounted.
func (l *Lease) MountLocks() []int {
	if l.mounted == nil {
		return nil
	}
	return []int{int(l.mounted.Fd())}
}

// Release ends the run's hold, once its command has ended.
func (l *Lease) Release() {
	if l.root == nil {
		return
	}
	if l.stopSweep != nil {
		l.stopSweep()
	}
	l.leaveLayers()
	if l.scratchDir != "" {
		// Whatever stays is swept by a later run.
		_ = host.Remove(context.Background(), unix.AT_FDCWD, l.root.Name()+"/"+l.scratchDir)
	}
	if l.mounted != nil {
		l.mounted.Close() // not unlocked: that is for the init
	}
	l.scratch.Release()
	l.running.Release()
	l.users.Release()
	l.root.Close()
	l.root = nil
}

// leaveLayers records what the run has done to its layers, so that the next start need
// not read them, and can tell a directory that the host deletes from one of a run's own.
func (l *Lease) leaveLayers() {
	for _, m := range l.held {
		if l.started {
			compare(m.Layer, m.Source).record(m.Layer)
		}
	}
	if len(l.held) > 0 {
		l.endWrites()
	}
}
