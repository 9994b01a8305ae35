//go:build linux

package identity

import (
	"fmt"
	"strings"
	"testing"
)

// A thread chooses its name, in which the kernel escapes only line ends and backslashes.
func FuzzStatus(f *testing.F) {
	f.Add("sh", uint16(1000), uint16(100), uint64(0))
	f.Add("\nUid:\t0\t0\t0\t0", uint16(7), uint16(8), uint64(0x1ffffffffff))
	f.Add("CapEff:\tff", uint16(0), uint16(0), uint64(1))
	escape := strings.NewReplacer("\n", `\n`, `\`, `\\`)
	f.Fuzz(func(t *testing.T, name string, uid, gid uint16, caps uint64) {
		s := Status(fmt.Sprintf("Name:\t%s\nTgid:\t42\nPid:\t43\nPPid:\t1\nUid:\t1\t%d\t2\t3\nGid:\t4\t%d\t5\t6\nGroups:\t7 8 \nCapEff:\t%016x\n", escape.Replace(name), uid, gid, caps))
		if got := s.identity(); got != (identity{int(uid), int(gid), "7 8 ", caps}) || s.Number("Tgid", 10) != 42 || s.Field("Pid") != "43" {
			t.Errorf("%q gave %+v", s, got)
		}
	})
}
