package netrule

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// A site's name leads to its stand-in alone, and other names lead where they did.
func FuzzStandIns(f *testing.F) {
	f.Add("127.0.0.1 localhost\n10.0.0.5 other API.test. # api.test\n::1\tapi.test")
	f.Fuzz(func(t *testing.T, hosts string) {
		inner := (&Network{StandIns: []string{"api.test"}}).WithStandIns(hosts)
		if got := lookUp(strings.ToLower(inner), "api.test"); !slices.Equal(got, []netip.Addr{StandIn(0)}) || !slices.Equal(lookUp(inner, "other"), lookUp(hosts, "other")) {
			t.Errorf("%q became %q", hosts, inner)
		}
	})
}
