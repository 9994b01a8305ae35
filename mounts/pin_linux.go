package mounts

import "golang.org/x/sys/unix"

// Pin stops this mount namespace from renaming, removing or replacing the entry at
// path, which may be a link. Call it after [Tree.Enter].
//
// The kernel refuses those for an entry that is a mount point anywhere in the
// namespace. A mount at path itself would make renames across it fail with EXDEV,
// so the entry is bound out of sight and mounted on there.
func (t *Tree) Pin(path string) error {
	entry, st, err := t.openEntry(path)
	if err != nil {
		return err
	}
	defer unix.Close(entry)
	id := [...]uint64{uint64(st.Dev_major), uint64(st.Dev_minor), st.Ino}
	if isMountRoot(st) || t.pinned[id] {
		return nil
	}
	name := "pin-" + t.stageName()
	if err := makeEmpty(t.stage, name, isDir(st)); err != nil {
		return err
	}
	cover, err := unix.OpenTree(t.stage, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(cover)
	view, err := unix.OpenTree(entry, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		// A directory cannot be bound without the host's mounts beneath it.
		view, err = clone(entry, attrReadOnly)
	}
	if err != nil {
		return err
	}
	defer unix.Close(view)
	if err := unix.MoveMount(view, "", t.stage, name, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	err = attach(cover, view)
	t.pinned[id] = err == nil
	return err
}

// Restore applies m again, unless there is a mount at its target. The kernel drops
// a mount whose file is replaced from another namespace. An Overlay comes back
// read-only. Call it after [Tree.Enter].
func (t *Tree) Restore(m Mount) error {
	entry, st, err := t.openEntry(m.Target)
	if err != nil {
		return err
	}
	defer unix.Close(entry)
	switch {
	case m.Kind == Scratch:
		return t.restoreScratch(m, entry, st)
	case isMountRoot(st):
		return nil
	case m.Kind == Lock, m.Kind == Overlay: // a new overlay would show what is masked beneath it
		m.Kind = ReadOnly
	case m.Kind == File && isDir(st), m.inMemory() && !isDir(st):
		m.Kind = Hide
	}
	m.Source = m.Target
	mount, err := t.detached(m)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	if m.Kind == Hide {
		if err := makeReadOnly(mount); err != nil {
			return err
		}
	}
	return attach(mount, entry)
}

// openEntry opens path in the tree. If that is a link, it opens the link.
func (t *Tree) openEntry(path string) (int, unix.Statx_t, error) {
	fd, err := open(t.root, path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return -1, unix.Statx_t{}, err
	}
	st, err := stat(fd)
	if err != nil {
		unix.Close(fd)
	}
	return fd, st, err
}
