//go:build linux

package find

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// A pattern starts in a directory that exists, whose own name is literal.
func FuzzHidePatterns(f *testing.F) {
	for _, seed := range []string{"**/.env*", "a[1]", "a[1]/*.pem", "missing//{a,b}/", "a[1]/../?", "plain"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		top, files := t.TempDir(), new(host.Files)
		if err := os.Mkdir(top+"/a[1]", 0o700); err != nil {
			t.Fatal(err)
		}
		name := top + "/" + rest
		switch dir, pattern := splitPattern(files, name); {
		case pattern == "" && dir != name, pattern != "" && (files.Resolve(name).Exists() || !files.Resolve(dir).Exists() || path.IsAbs(pattern)):
			t.Errorf("%q became %q in %q", name, pattern, dir)
		case pattern != "" && !strings.Contains(rest, "..") && path.Join(dir, pattern) != path.Join(files.Resolve(top).Real, rest):
			t.Errorf("%q in %q is not %q", pattern, dir, name)
		}
	})
}
