//go:build linux

package gitdir

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// A pointer leads to the directory that it names, and never to a path with a link in it.
func FuzzPointer(f *testing.F) {
	for _, seed := range []string{"gitdir: real\n", "gitdir: ./link/\r\n", "gitdir: missing", "gitdir: ", "real\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		if err = errors.Join(err, os.Mkdir(dir+"/real", 0o700), os.Symlink("real", dir+"/link"), os.WriteFile(dir+"/.git", []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		got, line := Of(dir), strings.TrimRight(text, "\r\n")
		if got != "" && !path.IsAbs(got) || got == dir+"/link" || !strings.HasPrefix(text, "gitdir: ") && got != dir+"/.git" || line == "gitdir: real" && got != dir+"/real" {
			t.Errorf("%q leads to %q", text, got)
		}
	})
}
