//go:build linux

package overlay

import (
	"errors"
	"os"
	"testing"
)

// Damaged records are made anew, so that what is loaded is always this copy's and can be walked.
func FuzzRecords(f *testing.F) {
	f.Add(`{"version":2,"project":"/p","trees":["/p","/p/\\xff"],"temporary":".nsrun-a"}`, `{"t":{"whole":true,"children":{"a":{"mode":33188}}}}`, "a/b")
	f.Add(`{"version":1,"project":"/other","trees":["/other"]}`, `{"t":{"children":{"a":null}}}`, "a/\xff")
	f.Add(`{"version":3}`, `null`, "")
	f.Fuzz(func(t *testing.T, metaText, baseText, name string) {
		s := &Set{Key: Key{Project: "/p"}, dir: t.TempDir(), Notify: func(_, _ string) {}}
		if err := errors.Join(os.WriteFile(s.dir+"/"+metaFile, []byte(metaText), 0o600), os.WriteFile(s.dir+"/"+baseFile, []byte(baseText), 0o600)); err != nil {
			t.Fatal(err)
		}
		if s.loadMeta() != nil {
			return
		}
		if s.loadBases(); s.Meta.key() != s.Key || s.Meta.Version > version || s.Meta.Temporary == "" || s.bases == nil {
			t.Fatalf("loaded %+v and %v", s.Meta, s.bases)
		}
		for _, top := range s.bases {
			l := Layer{Top: top}
			if base := l.BaseOf(name); base != l.BaseOf(name) {
				t.Errorf("%q has two bases", name)
			}
		}
	})
}
