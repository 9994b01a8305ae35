//go:build linux

package differences

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

func FuzzEditablePaths(f *testing.F) {
	f.Add("# c\r\n/src/a\r\nimport site\nrelative\n")
	f.Add("import sys\nMAPPING: dict[str, str] = {'a': '/src/a', 'b': '/src/b c'}\nNAMESPACES = {'c': ['/other']}\n")
	f.Fuzz(func(t *testing.T, text string) {
		dir, s := t.TempDir(), &site.Site{Facts: &host.Facts{Files: new(host.Files)}}
		for _, name := range []string{"a.pth", "__editable___a_finder.py"} {
			if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, found := range editablePaths(s, dir, name) {
				if !path.IsAbs(found) || strings.Contains(found, "\n") || !strings.Contains(text, found) && !strings.Contains(strings.ReplaceAll(text, "\r", ""), found) {
					t.Errorf("%s gave %q", name, found)
				}
			}
		}
	})
}
