//go:build linux

package survey

import (
	"path"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// The rule that is offered for a leak excuses it, whatever the command called the file.
func FuzzLeakPatterns(f *testing.F) {
	for _, seed := range []string{".npm/_logs/2026-01-02.log", ".cache/a[1]/*?\\", ".config/x\n\xff/y", ".local/share"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rel string) {
		name := "/home/" + rel
		if name != path.Clean(name) {
			return
		}
		s := &Spec{Roots: []Root{{Path: "/home", Name: "~"}}}
		at, ok := s.Locate(name)
		if !ok || at.Excused() {
			t.Fatalf("%q is at %+v, %v", name, at, ok)
		} else if len(at.group()) > longestName {
			return // no file has so long a name
		}
		for _, excuse := range s.Excuses(Group{Name: at.group(), Entries: []Entry{{Name: at.Name, Leak: true}}}) {
			pattern := Pattern(excuse)
			if s.Rules = append(s.Rules, Rule{Pattern: pattern, Owner: "a flag"}); !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, unicode.IsControl) {
				t.Errorf("%q cannot be typed", pattern)
			}
		}
		if at, _ = s.Locate(name); !at.Excused() {
			t.Errorf("%q does not excuse %q", s.Rules, name)
		}
	})
}
