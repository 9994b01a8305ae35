//go:build linux

package initproc

import (
	"slices"
	"strings"
	"testing"
)

const smaps = `00400000-00b56000 r-xp 00000000 fe:01 7 /bin/a b:
Rss:                6552 kB
Anonymous:             0 kB
00b56000-0133a000 r--p 00756000 fe:01 7 /bin/relocated
Anonymous:            40 kB
0133a000-013aa000 rw-p 00f3a000 fe:01 7 /bin/data
Anonymous:             0 kB
`

func TestOnlyUnchangedPagesAreDropped(t *testing.T) {
	if got, want := unchanged(smaps), []mapping{{0x400000, 0xb56000, "r-xp"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzSmaps(f *testing.F) {
	f.Add(smaps)
	f.Fuzz(func(t *testing.T, text string) {
		if list := unchanged(text); len(list) > strings.Count(text, "0 kB") || slices.ContainsFunc(list, func(m mapping) bool { return m.access[1] != '-' }) {
			t.Errorf("got %v", list)
		}
	})
}
