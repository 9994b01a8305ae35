//go:build linux

package check

import (
	"strings"
	"testing"
)

// A secret is for one port of one host. What is malformed may be the value itself.
func FuzzSecrets(f *testing.F) {
	for _, host := range []string{"api.test", "api.test:8443", "[::1]:80", "*.test", "10.0.0.0/8", "sk/decoy+="} {
		f.Add("API_KEY", host)
	}
	f.Add("sk-decoy", "api.test")
	f.Fuzz(func(t *testing.T, name, host string) {
		list, err := checkSecrets([]Secret{{name, host}})
		if err != nil {
			if isName := !strings.ContainsAny(name, "-/+= ") && strings.Contains(name, "decoy"); !isName && strings.Contains(err.Error(), "decoy") {
				t.Errorf("the error quotes a value: %v", err)
			}
			return
		}
		rule := list[0].Host
		if rule.Wildcard || rule.Port == 0 || rule.Name == "" && !rule.Range.IsSingleIP() || name == "" || strings.ContainsAny(name, "=*\x00\n ") {
			t.Errorf("accepted %+v", list)
		}
	})
}
