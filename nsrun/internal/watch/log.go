//go:build linux

package watch

import (
	"cmp"
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/filelock"
)

// A log is a file that many may append to, and one who is alone may rewrite.
type log struct {
	*filelock.Lock
	root *os.Root
	name string
}

// openLog creates the file if need be, and locks it as flock(2) does.
func openLog(ctx context.Context, root *os.Root, name string, how int) (*log, error) {
	for {
		lock, err := filelock.Take(ctx, root, name, how, filelock.Teardown)
		if err != nil {
			return nil, err
		}
		if _, err = unix.FcntlInt(lock.Fd(), unix.F_SETFL, unix.O_APPEND); err == nil && lock.Current(root, name) {
			return &log{lock, root, name}, nil
		}
		// Somebody rewrote it while we waited.
		if lock.Release(); err != nil {
			return nil, err
		}
	}
}

// alone trades the shared lock for the only one, or for none.
func (l *log) alone() bool { return unix.Flock(int(l.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

func (l *log) content() ([]byte, error) { return io.ReadAll(io.NewSectionReader(l, 0, 1<<62)) }

// rewrite is for one who is alone. If it fails, the log stays as it was.
func (l *log) rewrite(data []byte) {
	if l.root.WriteFile(l.name+".new", data, 0o600) != nil || l.root.Rename(l.name+".new", l.name) != nil {
		_ = l.root.Remove(l.name + ".new")
	}
}

// appendTo adds to a log that is never rewritten.
func appendTo(root *os.Root, name string, data []byte, flags int) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}
