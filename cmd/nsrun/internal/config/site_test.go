//go:build linux

package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A pointer counts only with its prefix, and is followed from its own directory.
func FuzzPointer(f *testing.F) {
	for _, seed := range []string{"gitdir: real\n", "gitdir: ./link/\r\n", "gitdir: missing/..", "gitdir: ", "real\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		if err = errors.Join(err, os.Mkdir(dir+"/real", 0o700), os.Symlink("real", dir+"/link"), os.WriteFile(dir+"/.git", []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		got, line := followPointer(dir+"/.git", "gitdir: "), strings.TrimRight(text, "\r\n")
		if got != "" && (!filepath.IsAbs(got) || !strings.HasPrefix(text, "gitdir: ")) || line == "gitdir: ./link/" && got != dir+"/real" {
			t.Errorf("%q leads to %q", text, got)
		}
	})
}
