//go:build linux

package gocache

import (
	"fmt"
	"path"
	"reflect"
	"strings"
	"testing"
)

// An entry may be cut short or damaged, and names no output outside its cache.
func FuzzEntry(f *testing.F) {
	id := strings.Repeat("0f", 32)
	f.Add(fmt.Sprintf("v1 %s %s %20d %20d\n", id, id, 12, int64(1700000000e9)))
	f.Add("v1 01 ../x 1 1\n")
	f.Add("v1 01 02 1 1")
	f.Fuzz(func(t *testing.T, entry string) {
		r, ok := parseEntry(entry)
		if !ok {
			return
		}
		again, _ := parseEntry(fmt.Sprintf("v1 00 %x %20d %20d\n", r.OutputID, r.Size, r.Time.UnixNano()))
		if name := file("/c", r.OutputID, "d"); !reflect.DeepEqual(again, r) || name != path.Clean(name) || path.Dir(path.Dir(name)) != "/c" {
			t.Errorf("%+v is at %q, and was read back as %+v", r, name, again)
		}
		if _, ok := parseEntry(strings.TrimRight(entry, "\n")); ok {
			t.Errorf("%q counts without its end", entry)
		}
	})
}
