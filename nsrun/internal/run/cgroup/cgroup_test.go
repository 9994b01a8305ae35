//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"
)

// A name counts only as a whole, however many others a later kernel adds.
func FuzzGroupFiles(f *testing.F) {
	f.Add("cpuset", uint32(0), uint32(0))
	f.Add("oom_group_kill", uint32(10), uint32(1))
	f.Add("sub_oom", uint32(0), uint32(2))
	f.Fuzz(func(t *testing.T, other string, ooms, kills uint32) {
		if strings.ContainsFunc(other, unicode.IsSpace) || other == "oom" || other == "oom_kill" {
			return
		}
		g := Group{dir: t.TempDir()}
		if err := errors.Join(
			os.WriteFile(g.dir+"/memory.events", fmt.Appendf(nil, "%s 0\noom %d\noom_kill %d\n", other, ooms, kills), 0o600),
			os.WriteFile(g.dir+"/cgroup.controllers", []byte(other+" memory\n"), 0o600),
		); err != nil {
			t.Fatal(err)
		}
		if got := g.KilledForMemory(); got != (ooms > 0 && kills > 0) {
			t.Errorf("killed is %v", got)
		}
		if got := lacking(g.dir+"/cgroup.controllers", []string{"memory", "cpu"}); got == "memory" || (got == "") != (other == "cpu") {
			t.Errorf("%q is lacking", got)
		}
	})
}
