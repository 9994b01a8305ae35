//go:build linux

package repo

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzTokens(f *testing.F) {
	f.Add("remote.origin.url", "https://me@a.test/r.git?token=x")
	f.Add("http.https://a.test/.extraheader", "Authorization: Basic dTpw")
	f.Add("credential.helper", `!f() { echo password="$TOKEN"; }; f`)
	f.Add("http.proxy", "u:p@a.test:3128")
	f.Fuzz(func(t *testing.T, key, value string) {
		if holdsGitToken(key, value) && value == "" && !strings.Contains(key, "://") {
			t.Errorf("%q holds a secret without a value", key)
		}
		address := "https://me:" + url.QueryEscape(value) + "@a.test/"
		if !holdsGitToken(key, address) || !holdsGitToken("url."+address+".insteadof", value) || !holdsGitToken("http.extraheader", "Authorization:"+value) {
			t.Errorf("the secret %q was missed under %q", value, key)
		}
		if plain := "https://me@a.test/" + url.QueryEscape(value); holdsGitToken("remote.origin.url", plain) {
			t.Errorf("%q was taken for a secret", plain)
		}
	})
}
