//go:build linux

package survey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// removals hears from inotify of what is deleted or moved away in the roots.
//
// A directory that the run makes is watched only from a moment later. That costs names,
// but seldom a verdict: such a directory either stays, or its own removal is heard, or it
// leads to a rule, and then the plan has made it if the real home has it.
type removals struct {
	spec   *Spec
	fd     int
	events *os.File
	done   chan struct{}
	err    error // why some may be missing

	watched map[int32]directory
	// seeded has the paths that were there at the start, and modes the directories among them.
	seeded map[string]bool
	modes  map[fileID]uint16
	named  map[string]bool
	groups map[string]*Group
}

type directory struct {
	Place
	path  string
	mount uint64
	// decisive means that a removal in it can be a leak when nothing else is.
	decisive bool
}

// Bounds on memory, and on the user's inotify watches.
const (
	maxNamed   = 20_000
	maxWatched = 2000 // beyond which only decisive directories are
)

func watchRemovals(spec *Spec) *removals {
	r := &removals{
		spec: spec, done: make(chan struct{}), watched: map[int32]directory{},
		seeded: map[string]bool{}, modes: map[fileID]uint16{}, named: map[string]bool{}, groups: map[string]*Group{},
	}
	var err error
	if r.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		r.err = fmt.Errorf("deletions in the home cannot be seen: %w; raise fs.inotify.max_user_instances", err)
		return r
	}
	// It is never closed, as that waits for the kernel and the process is about to end anyway.
	r.events = os.NewFile(uintptr(r.fd), "inotify")
	for i, root := range spec.Roots {
		if st, err := stat(unix.AT_FDCWD, root.Path); err == nil {
			r.watch(directory{Place: spec.Roots[i].top(), path: root.Path, mount: st.Mnt_id}, true)
		}
	}
	go func() {
		defer close(r.done)
		r.listen(r.events.Read)
	}()
	return r
}

// watch watches dir and the directories in it.
func (r *removals) watch(dir directory, atStart bool) {
	const events = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_DELETE | unix.IN_MOVED_FROM
	st, err := stat(unix.AT_FDCWD, dir.path)
	if err != nil || st.Mnt_id != dir.mount || dir.Excused() {
		return
	}
	if dir.decisive = atStart || r.spec.LeadsToRule(dir.Place); !dir.decisive && len(r.watched) >= maxWatched {
		return
	}
	if atStart {
		defer openUp(unix.AT_FDCWD, dir.path, st)()
	}
	watch, err := unix.InotifyAddWatch(r.fd, dir.path, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if errors.Is(err, unix.ENOSPC) && dir.decisive {
		r.err = fmt.Errorf("deletions in %s cannot be seen; raise fs.inotify.max_user_watches", dir.Name)
	}
	if err != nil {
		return
	}
	r.watched[int32(watch)] = dir
	if atStart {
		r.modes[idOf(st)] = st.Mode
	}
	for _, name := range r.subdirectories(dir.path, atStart) {
		if sub := r.enter(dir, name); !slices.ContainsFunc(r.spec.Roots, func(root Root) bool { return root.Path == sub.path }) {
			r.watch(sub, atStart)
		}
	}
}

func (r *removals) enter(dir directory, name string) directory {
	return directory{Place: r.spec.enter(dir.Place, name), path: dir.path + "/" + name, mount: dir.mount}
}

// subdirectories notes all entries as seeded, at the start. Later it reads only the first, as
// events are waiting.
func (r *removals) subdirectories(parent string, atStart bool) (names []string) {
	dir, err := os.OpenFile(parent, openDir, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	most := 100
	if atStart {
		most = -1
	}
	entries, _ := dir.ReadDir(most)
	for _, entry := range entries {
		if atStart {
			r.seeded[parent+"/"+entry.Name()] = true
		}
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// listen handles events until read fails.
func (r *removals) listen(read func([]byte) (int, error)) {
	buffer := make([]byte, 64<<10)
	for n, err := read(buffer); err == nil; n, err = read(buffer) {
		// Each is a struct inotify_event, and a padded name.
		for data := buffer[:n]; len(data) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint32(data[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(data[12:])
			r.handle(watch, mask, bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))
			data = data[end:]
		}
	}
}

func (r *removals) handle(watch int32, mask uint32, name []byte) {
	switch dir, known := r.watched[watch]; {
	case mask&unix.IN_Q_OVERFLOW != 0:
		r.err = errors.New("events were lost, as files in the home changed faster than they could be noted")
	case !known:
	case mask&unix.IN_IGNORED != 0:
		delete(r.watched, watch)
	case mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		r.note(r.enter(dir, string(name)), dir.decisive)
	case mask&unix.IN_ISDIR != 0:
		r.watch(r.enter(dir, string(name)), false)
	}
}

// note counts a removal. It keeps the name of each that is decisive, and of a few others.
func (r *removals) note(gone directory, decisive bool) {
	if gone.Excused() {
		return
	}
	name, seeded, full := gone.group(), r.seeded[gone.path], len(r.named) >= maxNamed
	if full && r.groups[name] == nil && !seeded {
		name = Others
	}
	if r.groups[name] == nil {
		r.groups[name] = &Group{Name: name}
	}
	g := r.groups[name]
	switch g.Removed++; {
	case r.named[gone.path]:
	case seeded || !full && (decisive || len(g.Entries) < maxEntries):
		r.named[gone.path] = true
		g.Entries = append(g.Entries, Entry{Name: gone.Name, State: Gone, Leak: seeded})
	case decisive:
		r.err = cmp.Or(r.err, errTooMany)
	}
}

var errTooMany = fmt.Errorf("events were lost, as more than %d different names were removed from the home", maxNamed)

// finish takes in the last events. Nothing may be changing the roots any more.
func (r *removals) finish() (groups []Group, err error) {
	if r.events == nil {
		return nil, r.err
	}
	_ = r.events.SetReadDeadline(time.Now()) // it fails only for a file that cannot be polled
	<-r.done
	r.listen(func(buffer []byte) (int, error) { return unix.Read(r.fd, buffer) })
	go r.events.Close() // which waits for the kernel
	for _, g := range r.groups {
		groups = append(groups, *g)
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups, r.err
}
