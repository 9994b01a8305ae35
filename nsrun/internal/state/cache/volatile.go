//go:build linux

package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// Layers are mounted volatile, because unmounting any other syncs the whole disk. A crash
// can then leave their files torn. So a project's bootFile names the boot in which its
// layers were last mounted, and is made anew, with bootEnded, after each run. The kernel
// writes files back oldest first: if that reached the disk, the run's files did too.
const (
	bootFile  = "/boot"
	bootEnded = "ended\n"
)

// beginWrites discards the project's layers if a crash may have torn them, and notes
// that they are about to be written.
func (l *Lease) beginWrites() error {
	dir := l.projectDir()
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	l.boot = string(id)
	last, err := os.ReadFile(dir + bootFile)
	if err == nil && !strings.HasPrefix(string(last), l.boot) && !strings.HasSuffix(string(last), bootEnded) {
		if err := discard(l.root, l.relative(dir)+"/layers"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return replaceFile(dir+bootFile, id)
}

// endWrites notes that the run's writes are over. If it fails, the layers only last
// until the next boot.
func (l *Lease) endWrites() { _ = replaceFile(l.projectDir()+bootFile, []byte(l.boot+bootEnded)) }

// allowRemount removes the mark with which the kernel refuses to mount a volatile layer
// again. Only the call before each mount is sure to happen. To leave that one nothing to do,
// the mark is also removed while the command runs, or else by the init at its end.
func allowRemount(ctx context.Context, layer string) {
	if work := layer + "/work/work"; unix.Chmod(work, 0o700) == nil {
		// If it stays, the cache falls back to its private directory.
		_ = host.Remove(ctx, unix.AT_FDCWD, work+"/incompat")
	}
}
