//go:build linux

package cache

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/state"
)

// Sweep deletes expired caches and what killed runs left, until Release. It
// works while the command runs, so it is never on the caller's clock.
func (l *Lease) Sweep() {
	if l.root == nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	l.started = true
	l.stopSweep = func() { cancel(); <-done }
	go func() {
		defer close(done)
		for _, m := range l.held {
			allowRemount(ctx, m.Layer)
		}
		sweep(ctx, l.root)
	}()
}

// sweep ignores errors, as a later one tries again.
func sweep(ctx context.Context, root *os.Root) {
	for name := range state.Names(ctx, root.Name()) {
		switch {
		case state.IsTrash(name):
		case strings.HasPrefix(name, "tmp-") && abandoned(ctx, root, name):
			_ = discard(root, name)
		case expired(root, name):
			_ = retire(ctx, root, name)
		}
	}
	_ = state.EmptyTrash(ctx, root.Name())
}

// abandoned reports whether a throwaway directory's run has gone. One that has
// only its lock in it may be about to be locked.
func abandoned(ctx context.Context, root *os.Root, dir string) bool {
	content, _ := fs.ReadDir(root.FS(), dir)
	if info, err := root.Lstat(dir); err != nil || len(content) < 2 && time.Since(info.ModTime()) < time.Minute {
		return false
	}
	held, err := state.Take(ctx, root, dir+usersLock, unix.LOCK_EX, 0)
	held.Release()
	return err == nil
}
