package toolconfig

import (
	"strings"
	"testing"
	"unicode"
)

// A carried repository's settings can be read back, and have no login left.
func FuzzGitClone(f *testing.F) {
	f.Add(gitConfigSample)
	f.Add("outside = any section")
	f.Add("[core]\n\tbare\n[http \"https://a.test/\"]\n\textraHeader = Authorization: x\n[url \"https://u:p@a.test/\"]\n\tinsteadOf = a:\n[credential]\n\thelper = store\n")
	f.Fuzz(func(t *testing.T, text string) {
		out, err := GitClone(input(text + "\n\n[remote \"last\"]\n\turl = https://u:decoy@a.test/r\n"))
		if err != nil {
			return
		}
		values, err := GitValues(out.Data)
		if urls := values["remote.last.url"]; err != nil || out.Unchanged || len(urls) == 0 || urls[len(urls)-1] != "https://a.test/r" {
			t.Fatalf("%q was read back as %q, %v", out.Data, values, err)
		}
		for key := range values {
			if strings.HasPrefix(key, "credential.") || strings.HasPrefix(key, "http.") && strings.HasSuffix(key, ".extraheader") {
				t.Errorf("%s was kept", key)
			}
		}
	})
}

func FuzzGoSumDB(f *testing.F) {
	for _, seed := range []string{"off", "sum.golang.org", "sum.test+0f+AbC=", "sum.test+0f+AbC= https://a.test/db", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got := GoSumDB(value)
		if words := strings.Fields(value); !strings.Contains(value, got) || strings.ContainsFunc(got, unicode.IsSpace) || len(words) == 1 && strings.Contains(got, "+") || value == "off" && got != "" {
			t.Errorf("%q gave %q", value, got)
		}
	})
}
