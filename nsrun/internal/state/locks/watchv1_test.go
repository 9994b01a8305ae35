//go:build linux

package locks

import (
	"fmt"
	"os"
	"path"
	"testing"
)

// Whatever an interrupted run left in a log, the last line for a path counts.
func FuzzMarks(f *testing.F) {
	f.Add("file open \"/h/.npmrc\" \"0f\"\nlink frozen \"/h/l\" \"/x\"\ntop open \"/p", "h/a b\n\xff", "0f\x00../x")
	f.Add("file over \"/a\" \"\"\nfile open \"relative\" \"\"", "a", "")
	f.Fuzz(func(t *testing.T, earlier, name, state string) {
		log := t.TempDir() + "/log"
		name = "/" + name
		for status, kept := range map[string]bool{"open": true, "over": false} {
			if err := os.WriteFile(log+status, fmt.Appendf(nil, "%s\nfile %s %q %q\n", earlier, status, name, state), 0o600); err != nil {
				t.Fatal(err)
			}
			found := false
			for _, m := range readMarks(log + status) {
				ours := m.Kind == File && m.Path == name
				if found = found || ours; !path.IsAbs(m.Path) || m.Running || ours && m.State != state {
					t.Errorf("read %+v", m)
				}
			}
			if found != kept {
				t.Errorf("with the status %s, found is %v", status, found)
			}
		}
	})
}
