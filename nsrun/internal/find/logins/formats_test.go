//go:build linux

package logins

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/network/netrule"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

func newFinder(vars map[string]string) *finder {
	s := &site.Site{Facts: &host.Facts{Files: new(host.Files), Vars: vars}}
	return &finder{site: s, needs: site.NewNeeds(s, nil), Found: Found{Vars: map[string]string{}}}
}

// checkFound wants each login to be one header, for one port of hosts that are spelt out.
func checkFound(t *testing.T, found Found) {
	for _, c := range found.Credentials {
		if c.Host.Wildcard || c.Host.Port == 0 || strings.ContainsAny(c.Login.Authorization, "\r\n\x00") || strings.Contains(c.Origin.Why, "decoy") {
			t.Errorf("found %+v", c)
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, seed := range []string{
		"registry=https://u:decoy@a.test/npm/\n//a.test/npm/:_authToken=${TOKEN}\n//b.test:8443/:username=u\n//b.test:8443/:_password=ZGVjb3k=\n",
		"[global]\nindex-url = https://u:decoy@a.test/simple\nextra-index-url =\n  http://decoy@b.test:81/\n",
		"\ufeffhttps://u:decoy@a.test\nssh://u:decoy@b.test/r.git\n",
		"[url \"https://u:decoy@a.test/\"]\n\tinsteadOf = a:\n[http \"https://b.test/\"]\n\textraHeader = Authorization: Bearer decoy\n",
		"# c\nmachine a.test login u password \"decoy x\"\nmacdef init\ncd /\n\ndefault login u password decoy\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		found := newFinder(map[string]string{"TOKEN": "decoy"})
		for _, parse := range []func([]byte, string) error{found.npm, found.pip, found.gitCredentials, found.gitConfig, found.netrc} {
			if err := parse(data, "a file"); err != nil && strings.Contains(err.Error(), "decoy") {
				t.Errorf("the error quotes the file: %v", err)
			}
		}
		checkFound(t, found.Found)
	})
}

// A password arrives whole and at its own host, even if it reads like more entries.
func FuzzNetrc(f *testing.F) {
	f.Add("me", "p w")
	f.Add("default", "\"\nmachine c.test password \\")
	f.Fuzz(func(t *testing.T, user, password string) {
		found := newFinder(nil)
		err := found.netrc(fmt.Appendf(nil, "machine a.test\n login %q\n password %q\nmachine b.test login other\n", user, password), "a file")
		got := found.Credentials
		if err != nil || password != "" && (len(got) != 1 || got[0].Host.String() != "a.test:443" || got[0].Login.Authorization != basic(user, password)) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func FuzzCargo(f *testing.F) {
	f.Add([]byte("[registries.my-own]\nindex = 'sparse+https://a.test/index/'\ntoken = 'Bearer decoy'\n"))
	f.Add([]byte("[registries.a]\ntoken = decoy\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		home := t.TempDir()
		found := newFinder(map[string]string{"CARGO_HOME": home})
		found.site.Hidden.Add(plan.Grant{Path: "/", Access: plan.Read})
		var err error
		found.site.Record, err = locks.Open(home)
		if err = errors.Join(err, os.WriteFile(home+"/config.toml", data, 0o600)); err != nil {
			t.Fatal(err)
		}
		found.cargo()
		checkFound(t, found.Found)
		for name, value := range found.Vars {
			if value != netrule.LoginPlaceholder && value != "cargo:token" {
				t.Errorf("%s=%q would enter the sandbox", name, value)
			}
		}
		if told := fmt.Sprint(found.needs.Notices); strings.Contains(told, "decoy") {
			t.Errorf("a notice quotes the file: %s", told)
		}
	})
}
