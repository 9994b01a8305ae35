//go:build linux

package survey

import (
	"bytes"
	"encoding/binary"
	"maps"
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

func FuzzRemovals(f *testing.F) {
	f.Add("a", "sixteen letters.")
	f.Add(".cache", "\n\xff")
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.ContainsAny(first+second, "/\x00") || len(first+second) > unix.NAME_MAX || first == second {
			return
		}
		root := &Root{Path: "/home", Name: "~"}
		r := &removals{spec: new(Spec), watched: map[int32]directory{1: {Place: root.top(), path: root.Path}}, named: map[string]bool{}, groups: map[string]*Group{}}
		r.listen(bytes.NewReader(slices.Concat(inotifyEvent(1, unix.IN_DELETE, first), inotifyEvent(2, unix.IN_DELETE, "unwatched"), inotifyEvent(1, unix.IN_MOVED_FROM, second))).Read)
		if r.err != nil || !maps.Equal(r.named, map[string]bool{"/home/" + first: true, "/home/" + second: true}) {
			t.Errorf("heard of %v, %v", r.named, r.err)
		}
	})
}
