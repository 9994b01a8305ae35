//go:build linux

package host

import (
	"strings"
	"testing"
)

func FuzzPasswd(f *testing.F) {
	f.Add("root:x:0:0::/root:/bin/sh\n+::::::\nme:x:7:7:Me:/home/me:/bin/sh", "a:b\n")
	f.Add("", "me")
	f.Fuzz(func(t *testing.T, text, name string) {
		before := parsePasswd(text, 7)
		after := parsePasswd(string(before.WithHome(name, 7, 7, "/run/home")), 7)
		if after.Home != "/run/home" || before.own >= 0 && after.Name != before.Name || len(after.lines) > len(before.lines)+1 {
			t.Errorf("%q became %q", text, strings.Join(after.lines, "\n"))
		}
	})
}
