//go:build linux

package initproc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A watcher tells when directory entries appear.
type watcher struct {
	fd     int
	events *os.File    // holds fd
	fail   func(error) // hears why it cannot be relied on
	paths  map[watchedEntry][]string
}

type watchedEntry struct {
	watch int32
	name  string
}

func newWatcher(fail func(error)) *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		fail(os.NewSyscallError("inotify_init", err))
	}
	return &watcher{fd, os.NewFile(uintptr(fd), "inotify"), fail, map[watchedEntry][]string{}}
}

// watch adds a path. With a slash at its end, it stands for any entry of that directory.
func (w *watcher) watch(entry string) {
	dir, name := path.Split(entry)
	watch, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
		w.fail(os.NewSyscallError("inotify_add_watch", err))
	}
	if key := (watchedEntry{int32(watch), name}); err == nil && !slices.Contains(w.paths[key], entry) {
		w.paths[key] = append(w.paths[key], entry)
	}
}

// serve hands over the paths that appear, some at a time, until events is closed.
func (w *watcher) serve(handle func(appeared map[string]bool)) {
	buffer := make([]byte, 16<<10)
	for n, err := w.events.Read(buffer); err == nil; n, err = w.events.Read(buffer) {
		appeared := map[string]bool{}
		for data := buffer[:n]; len(data) > 0; {
			var event unix.InotifyEvent
			size, _ := binary.Decode(data, binary.NativeEndian, &event) // the kernel gives whole events
			name := string(bytes.TrimRight(data[size:][:event.Len], "\x00"))
			data = data[size:][event.Len:]
			entries := slices.Concat(w.paths[watchedEntry{event.Wd, name}], w.paths[watchedEntry{event.Wd, ""}])
			if event.Mask&unix.IN_Q_OVERFLOW != 0 {
				entries = slices.Concat(slices.Collect(maps.Values(w.paths))...)
			}
			for _, entry := range entries {
				appeared[entry] = true
			}
		}
		if len(appeared) > 0 {
			handle(appeared)
		}
	}
}
