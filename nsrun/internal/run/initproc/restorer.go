//go:build linux

package initproc

import (
	"errors"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// A restorer pins the way to each lock and mask, and puts back those that the kernel
// drops because the host has replaced their files.
type restorer struct {
	tree    *mounts.Tree
	watcher *watcher
	table   mounts.Table
	locks   map[string]mounts.Mount // by target
	ways    map[string][]string     // what the last lookup of each target passed
	records []string                // the spec's, by names that outlast the change of root
}

// newRestorer must be called while the host's root is still this process's. It makes the
// mounts of the spec's locks optional, as the host may be replacing their files just now.
func newRestorer(tree *mounts.Tree, w *watcher, spec *wire.Sandbox) *restorer {
	r := &restorer{tree: tree, watcher: w, locks: map[string]mounts.Mount{}, ways: map[string][]string{}}
	for _, m := range spec.Locks {
		// A Lock gives way, as any other kind pins its links too.
		if _, taken := r.locks[m.Target]; m.Kind != mounts.Scratch && (!taken || m.Kind != mounts.Lock) {
			r.locks[m.Target] = m
		}
	}
	for i, m := range spec.Mounts {
		r.table.Add(m)
		if _, locked := r.locks[m.Target]; locked && m.Kind != mounts.Overlay {
			spec.Mounts[i].Optional = true
		}
	}
	for _, dir := range spec.Records {
		w.watch(dir + "/")
		fd, _ := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) // without one, the name leads nowhere
		r.records = append(r.records, host.FDPath(fd))
	}
	return r
}

// restore applies the locks that are new, and those on whose way something has appeared.
// It goes on past a failure, and returns the first.
func (r *restorer) restore(appeared map[string]bool) (failure error) {
	for _, dir := range r.records {
		for _, name := range locks.ReadUsed(dir) {
			if holder := r.table.Holder(name); r.locks[name].Kind == "" && holder.Kind == mounts.Writable && holder.Target != name {
				r.locks[name] = mounts.Mount{Kind: mounts.Lock, Target: name, Reason: "another run depends on it"}
			}
		}
	}
	// An entry is watched before it is looked at, so that no change is missed.
	files := &host.Files{BeforeLookup: func(entry string) {
		if r.isHosts(entry) {
			r.watcher.watch(entry)
		}
	}}
	for _, target := range slices.Sorted(maps.Keys(r.locks)) {
		if way := r.ways[target]; way != nil && !slices.ContainsFunc(way, func(entry string) bool { return appeared[entry] }) {
			continue
		}
		err := r.apply(r.locks[target], files)
		// The watcher will tell of a path that has changed again meanwhile.
		changed := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
		if err != nil && !changed && failure == nil {
			failure = &mounts.Error{Op: "lock", Mount: r.locks[target], Err: err}
		}
	}
	return failure
}

// isHosts reports whether entry lies in a directory of the host.
func (r *restorer) isHosts(entry string) bool {
	holder := r.table.Holder(path.Dir(entry))
	return holder.ShowsHost() || holder.Kind == mounts.Writable
}

func (r *restorer) apply(m mounts.Mount, files *host.Files) error {
	file := files.Resolve(m.Target)
	r.ways[m.Target] = wayTo(file)
	switch {
	case m.Kind == mounts.Lock && files.IsLink(m.Target):
		file = host.Path{Real: m.Target}
	case !file.Exists() || !r.isHosts(file.Real):
		return nil
	default:
		m.Target = file.Real
		if err := r.tree.Restore(m); err != nil {
			return err
		}
	}
	for _, entry := range wayTo(file) {
		if r.table.Holder(path.Dir(entry)).Kind != mounts.Writable {
			continue
		}
		if err := r.tree.Pin(entry); err != nil {
			return err
		}
	}
	return nil
}

// wayTo returns the directory entries that a lookup of file passes.
func wayTo(file host.Path) (entries []string) {
	for _, name := range append(file.LinkPaths(), file.Real) {
		for ; name != "/"; name = path.Dir(name) {
			entries = append(entries, name)
		}
	}
	return entries
}
