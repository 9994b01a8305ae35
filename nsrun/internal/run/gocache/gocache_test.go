//go:build linux

package gocache

import (
	"io"
	"os"
	"strings"
	"testing"
)

const (
	put = `{"ID":1,"Command":"put","ActionID":"AQI=","OutputID":"AwQ=","BodySize":2}` + "\n\n\"aGk=\"\n"
	get = `{"ID":2,"Command":"get","ActionID":"AQI="}` + "\n"
)

func TestReadsBothAndWritesOne(t *testing.T) {
	own, host := t.TempDir(), t.TempDir()
	var answers strings.Builder
	if err := (cache{host}).serve(strings.NewReader(get+put), &answers); err != nil || !strings.Contains(answers.String(), `"Miss":true`) {
		t.Fatalf("filling the host's gave %s, %v", &answers, err)
	}
	answers.Reset()
	if err := (cache{own, host}).serve(strings.NewReader(get+put+get), &answers); err != nil {
		t.Fatal(err)
	}
	if got := answers.String(); strings.Count(got, host+"/03/0304-d") != 1 || strings.Count(got, own+"/03/0304-d") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestPutMendsWhatIsDamaged(t *testing.T) {
	for _, damage := range []string{"", "ho", strings.Repeat("x", 500)} {
		own := t.TempDir()
		c := cache{own}
		r := request{ActionID: make([]byte, 32), OutputID: make([]byte, 32)}
		output := c.put(r, []byte("hi")).DiskPath
		for _, name := range []string{output, file(own, r.ActionID, "a")} {
			if err := os.WriteFile(name, []byte(damage), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		before := c.get(r.ActionID)
		c.put(r, []byte("hi"))
		after := c.get(r.ActionID)
		if data, _ := os.ReadFile(after.DiskPath); !before.Miss || after.Size != 2 || string(data) != "hi" {
			t.Errorf("with %.9q: got %+v, then %+v and %.9q", damage, before, after, data)
		}
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(put + get)
	f.Add(`{"Command":"put"}`)
	f.Fuzz(func(t *testing.T, requests string) {
		own, host := t.TempDir(), t.TempDir()
		_ = cache{own, host}.serve(strings.NewReader(requests), io.Discard)
		if entries, _ := os.ReadDir(host); len(entries) > 0 {
			t.Errorf("the host's cache got %v", entries)
		}
	})
}
