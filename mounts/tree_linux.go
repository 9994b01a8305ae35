package mounts

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Tree is a file tree under construction. Use it in a mount namespace of
// your own, with CAP_SYS_ADMIN there, a umask of zero and Linux 5.12 or later.
//
// Every path is opened without following a symbolic link and then used
// through its descriptor, so a link planted after planning fails the build
// and cannot redirect it.
type Tree struct {
	host   int          // the original root, where sources are found
	root   int          // the new root
	stage  int          // a tmpfs for generated files and layers
	staged atomic.Int64 // the number of names used in stage
	// owned holds the mounts in which entries may be created, by mount id.
	// The value says whether existing entries stay.
	owned  map[uint64]bool
	kept   []string           // the targets of those whose entries stay
	sealed []string           // tmpfs mounts that become read-only once filled
	masks  []Mount            // the Hide and File mounts, which overlays must know of
	pinned map[[3]uint64]bool // by device and inode, which the pin keeps from reuse
	proc   int                // a procfs that is not attached yet
	// refused has the targets of the overlays that gave way to their fallbacks.
	refused []string
	// latest stays open for the next entry, which is usually a sibling.
	latest ownedDir
}

// An ownedDir is an open directory of the sandbox's own.
type ownedDir struct {
	path string
	fd   int
	keep bool // existing entries stay
}

func (d *ownedDir) close() {
	if d.path != "" {
		unix.Close(d.fd)
	}
	*d = ownedDir{}
}

// NewTree starts a tree as a read-only, nosuid and nodev copy of the root.
func NewTree() (*Tree, error) {
	// Without this, mounts made on the host later would arrive writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, &Error{Op: "make mounts private", Err: err}
	}
	host, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &Error{Op: "open the root", Err: err}
	}
	root, err := clone(host, attrReadOnly)
	if err == nil {
		// Stacked on the old root, it stays out of the way: lookups that
		// start at a directory do not cross what is mounted on it.
		err = attach(root, host)
	}
	if err != nil {
		return nil, &Error{Op: "copy the root read-only", Err: err}
	}
	t := &Tree{host: host, root: root, owned: map[uint64]bool{}, pinned: map[[3]uint64]bool{}}
	if err := t.mountStage(); err != nil {
		return nil, &Error{Op: "mount a tmpfs", Err: err}
	}
	// Early, as a container that masks parts of /proc refuses only this.
	if t.proc, err = newFS("proc", attrInert|unix.MOUNT_ATTR_NOEXEC); err != nil {
		return nil, &Error{Op: "mount /proc", Err: err}
	}
	return t, nil
}

// mountStage attaches the staging tmpfs, as older kernels can only bind from
// attached mounts. It goes where the new /proc will bury it.
func (t *Tree) mountStage() error {
	stage, err := newTmpfs(0o700, 0)
	if err != nil {
		return err
	}
	t.stage = stage
	target, err := openPath(t.root, "/proc")
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return attach(stage, target)
}

// OpenReadOnly opens the host's file at path for reading, through a read-only
// mount that not even /proc/self/fd can reopen for writing. Call it before
// [Tree.Enter].
func (t *Tree) OpenReadOnly(path string) (int, error) {
	return open(t.root, path, unix.O_RDONLY|unix.O_NOCTTY, 0)
}

// Enter applies list, which must be in the order of [Table.Ordered] and hold
// a mount at /proc, and makes the tree the root of the calling process. After
// an error the process should exit.
func (t *Tree) Enter(list []Mount) error {
	for _, m := range list {
		if m.Kind == Hide || m.Kind == File {
			t.masks = append(t.masks, m)
		}
	}
	defer t.latest.close()
	ahead := t.overlaysAhead(list)
	for i, m := range list {
		if err := t.apply(m, ahead[i]); err != nil && !t.tolerates(m, err) {
			return err
		}
	}
	for _, path := range t.sealed {
		if err := t.seal(path); err != nil {
			return &Error{Op: "make read-only", Mount: Mount{Kind: Hide, Target: path, Reason: "hidden"}, Err: err}
		}
	}
	// Unlike chroot, pivot_root lets the old root go and leaves nested user
	// namespaces possible.
	err := unix.Fchdir(t.root)
	if err == nil {
		err = unix.PivotRoot(".", ".")
	}
	if err == nil {
		err = unix.Unmount(".", unix.MNT_DETACH)
	}
	if err != nil {
		return &Error{Op: "switch to the new root", Err: err}
	}
	unix.Close(t.host)
	t.host = t.root
	return nil
}

// tolerates reports whether m is to be skipped: an optional mount whose target
// has gone, or an entry that something in a kept directory is in the way of.
func (t *Tree) tolerates(m Mount, err error) bool {
	inKept := slices.ContainsFunc(t.kept, func(dir string) bool { return Within(m.Target, dir) })
	optional := m.Optional || m.Kind == Hide && slices.ContainsFunc(t.refused, func(dir string) bool { return Within(m.Target, dir) })
	return optional && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)) || m.entry() && inKept && (errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR))
}

func (t *Tree) seal(path string) error {
	fd, err := openPath(t.root, path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return makeReadOnly(fd)
}

// apply takes the mount from ready, if that is not nil.
func (t *Tree) apply(m Mount, ready func() (int, error)) error {
	if m.entry() && !m.Over {
		done, err := t.create(m)
		if err != nil {
			return &Error{Op: "create", Mount: m, Err: err}
		}
		if done {
			return nil
		}
	}
	if ready == nil {
		ready = func() (int, error) { return t.detached(m) }
	}
	fd, err := ready()
	if err != nil && (m.Kind == Overlay || m.Kind == Sysfs) && m.Fallback != "" {
		t.refused = append(t.refused, m.Target)
		if m.Kind = m.Fallback; m.Kind == Writable {
			m.Source = m.Spare
		}
		fd, err = t.detached(m)
	}
	if err != nil {
		return &Error{Op: "prepare the source", Mount: m, Err: err}
	}
	defer unix.Close(fd)
	st, err := stat(fd)
	if err != nil {
		return &Error{Op: "inspect the source", Mount: m, Err: err}
	}
	target, err := t.mountPoint(m.Target, isDir(st))
	if err != nil {
		return &Error{Op: "open the target", Mount: m, Err: err}
	}
	defer unix.Close(target)
	if err := attach(fd, target); err != nil {
		return &Error{Op: "attach", Mount: m, Err: err}
	}
	if Within(t.latest.path, m.Target) {
		t.latest.close() // it is covered now
	}
	if m.Kind == Sysfs {
		if err := t.keepSubmounts(m, target); err != nil {
			return &Error{Op: "keep the mounts beneath", Mount: m, Err: err}
		}
	}
	if isDir(st) && (m.inMemory() || m.Owned) {
		t.owned[st.Mnt_id] = m.Kind == Writable
	}
	if m.Owned && m.Kind == Writable {
		t.kept = append(t.kept, m.Target)
	}
	if isDir(st) && m.Kind == Hide {
		t.sealed = append(t.sealed, m.Target)
	}
	return nil
}

// maxAhead keeps the descriptor table small: growing it stalls a process that
// has threads for milliseconds.
const maxAhead = 24

// overlaysAhead starts making the overlays of list on another thread, as each
// costs twenty binds. It returns, by index, functions that give one, making it
// themselves if its turn has not come.
func (t *Tree) overlaysAhead(list []Mount) map[int]func() (int, error) {
	ahead := map[int]func() (int, error){}
	var queue []func() (int, error)
	for i, m := range list {
		if m.Kind == Overlay && len(queue) < maxAhead {
			ahead[i] = sync.OnceValues(func() (int, error) { return t.overlay(m) })
			queue = append(queue, ahead[i])
		}
	}
	// From the far end, so that the two threads meet and seldom wait.
	go func() {
		for i := len(queue) - 1; i >= 0; i-- {
			_, _ = queue[i]() // Enter gets the same result
		}
	}()
	return ahead
}

// errHostDirectory is why nothing is ever left behind on the host.
var errHostDirectory = fmt.Errorf("%w, and it would have to be created on the host", unix.ENOENT)

// mountPoint opens target, first creating it if that is allowed.
func (t *Tree) mountPoint(target string, dir bool) (int, error) {
	// In the latest parent a target is usually missing, so it is created without a look.
	if t.latest.path != parent(target) {
		if fd, err := openPath(t.root, target); !errors.Is(err, unix.ENOENT) {
			return fd, err
		}
	}
	in, _, err := t.ownedParent(target)
	if err != nil {
		return -1, err
	}
	name := path.Base(target)
	// It may be there after all, or another run may just have made it in a kept directory.
	if err := makeEmpty(in, name, dir); err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	return openPath(in, name)
}

// ownedParent lends, until its next call, the directory that is to hold target, if that
// is the sandbox's own. It reports whether its entries must be kept.
func (t *Tree) ownedParent(target string) (fd int, keep bool, err error) {
	if t.latest.path == parent(target) {
		return t.latest.fd, t.latest.keep, nil
	}
	if fd, err = t.mountPoint(parent(target), true); err != nil {
		return -1, false, err
	}
	st, err := stat(fd)
	keep, owned := t.owned[st.Mnt_id]
	if err != nil || !owned {
		unix.Close(fd)
		return -1, false, cmp.Or(err, errHostDirectory)
	}
	t.latest.close()
	t.latest = ownedDir{parent(target), fd, keep}
	return fd, keep, nil
}

// create makes a Dir, Symlink or File. It is not done if m is a File that
// has to be mounted over one of the host's.
func (t *Tree) create(m Mount) (done bool, err error) {
	in, keep, err := t.ownedParent(m.Target)
	switch {
	case errors.Is(err, errHostDirectory) && m.Kind == File:
		return false, nil
	case err != nil:
		return false, err
	}
	name := path.Base(m.Target)
	switch m.Kind {
	case Dir:
		err = unix.Mkdirat(in, name, cmp.Or(m.Mode, 0o755))
	case Symlink:
		err = unix.Symlinkat(m.Source, in, name)
	default:
		err = writeFile(in, name, m.Data, cmp.Or(m.Mode, 0o644))
		if errors.Is(err, unix.EEXIST) && !keep && holds(in, name, m.Data) {
			err = nil // as in a kept layer, where writing is slow
		} else if errors.Is(err, unix.EEXIST) && !keep {
			// Unlinking first means that a link left here is not followed.
			if err = unix.Unlinkat(in, name, 0); err == nil {
				err = writeFile(in, name, m.Data, cmp.Or(m.Mode, 0o644))
			}
		}
	}
	if errors.Is(err, unix.EEXIST) && keep {
		err = nil
	}
	return true, err
}
