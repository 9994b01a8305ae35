//go:build linux

package find

import (
	"path"
	"slices"
	"testing"
)

func FuzzWindowsProfiles(f *testing.F) {
	f.Add("/usr/bin:/d/Users/me/AppData/Local/bin:/mnt/c/Users/me/AppData/x:Users/me/AppData/:/AppData/")
	f.Fuzz(func(t *testing.T, searchPath string) {
		dirs := windowsProfiles(searchPath + ":/win/Users/me/AppData/Local")
		for i, dir := range dirs {
			if !path.IsAbs(dir) || dir != path.Clean(dir) || path.Base(dir) != "Users" || slices.Index(dirs, dir) != i || !slices.Contains(dirs, "/win/Users") {
				t.Errorf("found %q", dirs)
			}
		}
	})
}
