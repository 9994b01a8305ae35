//go:build linux

package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state"
)

// prepareMount makes what a mount needs in the store, and chooses an overlay's layers.
func (l *Lease) prepareMount(m *mounts.Mount, index int) error {
	if l.inStore(m.Source) {
		return l.ensure(m.Source, 0o755)
	}
	if m.Kind != mounts.Overlay || m.Layer != "" && !l.inStore(m.Layer) {
		return nil
	}
	var err error
	switch {
	case m.Layer == "":
	case l.mounted != nil:
		err = l.holdLayer(m)
	default:
		err = l.borrowLayer(m, index)
	}
	if err == nil && m.Layer == "" && l.needs.DiskScratch {
		err = l.addScratchLayer(m, index)
	}
	if err != nil || !l.inStore(m.Spare) {
		return err
	}
	// What runs downloaded before the host had this cache stays in sight.
	if host.HasEntries(m.Spare) {
		if len(m.Lower) == 0 {
			m.Lower = []string{m.Source}
		}
		m.Lower = append(m.Lower, m.Spare)
	}
	if m.Fallback != mounts.Writable {
		return nil
	}
	return l.ensure(m.Spare, 0o755)
}

// holdLayer gives the run the kept layer to write to.
func (l *Lease) holdLayer(m *mounts.Mount) error {
	if len(l.held) == 0 {
		if err := l.beginWrites(); err != nil {
			return err
		}
	}
	l.held = append(l.held, *m)
	if err := l.ensure(m.Layer+"/upper", 0o755); err != nil {
		return err
	}
	if uncover(m.Layer, m.Source) != nil {
		// Better cold than wrong.
		if err := discard(l.root, l.relative(m.Layer)); err != nil {
			return err
		}
	}
	allowRemount(context.Background(), m.Layer)
	return l.makeLayer(m)
}

// borrowLayer shows a layer that another run holds, beneath a throwaway one.
func (l *Lease) borrowLayer(m *mounts.Mount, index int) error {
	layer, upper := m.Layer, m.Layer+"/upper"
	if m.Layer = ""; !host.HasEntries(upper) {
		return nil
	}
	o := compare(layer, m.Source)
	if !o.hidesHost() {
		m.Lower = []string{upper, m.Source}
		return nil
	}
	// It cannot be mended while it is mounted. So the host's cache goes above it, and
	// copies of its newer files above that.
	m.Lower = []string{m.Source, upper}
	if err := l.addScratchLayer(m, index); err != nil {
		return err
	}
	copyFiles(upper, m.Layer+"/upper", o.newer())
	return nil
}

// addScratchLayer gives m a throwaway layer in the store.
func (l *Lease) addScratchLayer(m *mounts.Mount, index int) (err error) {
	if l.scratch == nil {
		l.scratchDir = "tmp-" + rand.Text()
		if err := l.root.Mkdir(l.scratchDir, 0o700); err != nil {
			return err
		}
		if l.scratch, err = state.Take(context.Background(), l.root, l.scratchDir+usersLock, unix.LOCK_EX, state.Teardown); err != nil {
			return err
		}
	}
	m.Layer = path.Join(string(l.needs.Store), l.scratchDir, strconv.Itoa(index))
	return l.makeLayer(m)
}

func (l *Lease) makeLayer(m *mounts.Mount) error {
	m.Volatile = true
	return cmp.Or(l.ensure(m.Layer+"/upper", 0o755), l.ensure(m.Layer+"/work", 0o700))
}

// ensure makes a directory, and repairs a mode that a run took away.
func (l *Lease) ensure(name string, mode fs.FileMode) error {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return l.root.MkdirAll(l.relative(name), mode)
	case info.Mode().Perm()&0o700 != 0o700:
		return l.root.Chmod(l.relative(name), mode)
	}
	return nil
}
