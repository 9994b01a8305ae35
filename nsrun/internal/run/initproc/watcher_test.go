//go:build linux

package initproc

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// inotifyEvent returns an event as the kernel writes it, with its name padded.
func inotifyEvent(watch int32, mask uint32, name string) []byte {
	padded := make([]byte, (len(name)/unix.SizeofInotifyEvent+1)*unix.SizeofInotifyEvent)
	copy(padded, name)
	event, _ := binary.Append(nil, binary.NativeEndian, unix.InotifyEvent{Wd: watch, Mask: mask, Len: uint32(len(padded))})
	return append(event, padded...)
}

// An entry is heard of under its whole name, whatever else appears before it.
func FuzzWatcher(f *testing.F) {
	f.Add(".env", ".env.local")
	f.Add("sixteen letters.", "\n\xff")
	f.Fuzz(func(t *testing.T, name, other string) {
		if strings.Contains(name+other, "\x00") || len(name+other) > unix.NAME_MAX || name == "" {
			return
		}
		events := t.TempDir() + "/events"
		err := os.WriteFile(events, slices.Concat(inotifyEvent(1, unix.IN_CREATE, other), inotifyEvent(2, unix.IN_CREATE, name)), 0o600)
		file, openErr := os.Open(events)
		if err = errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var got map[string]bool
		w := watcher{events: file, paths: map[watchedEntry][]string{{1, name}: {"first"}, {2, name}: {"second"}, {2, ""}: {"any"}}}
		w.serve(func(appeared map[string]bool) { got = appeared })
		if got["first"] != (other == name) || !got["second"] || !got["any"] {
			t.Errorf("heard of %v", got)
		}
	})
}
