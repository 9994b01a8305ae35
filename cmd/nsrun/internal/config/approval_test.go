//go:build linux

package config

import (
	"os"
	"strings"
	"testing"
)

// The fixture is the first stored format. It must never be regenerated.
func TestApprovalOfVersion1StillOpens(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	const path = "/nonexistent/project/.nsrun.toml"
	read := func(name string) string {
		data, err := os.ReadFile("testdata/approval-v1" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	content, record := read("/approved.toml"), read(strings.TrimPrefix(approvalPath(path), state))
	for _, c := range []struct {
		content, record string
		want            Standing
		fails           bool
	}{
		{content, record, Approved, false},
		{content + "nested = true", record, Changed, false},
		{content, record[:len(record)/2], Unapproved, false},
		{content, `{"version": 2, "content": {}}`, Unapproved, true},
	} {
		f, err := parse(path, []byte(c.content))
		if err == nil {
			err = replace(approvalPath(path), []byte(c.record))
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := new(Config).lookUp(f); got != c.want || (err != nil) != c.fails {
			t.Errorf("%q with %s: got %q, %v", c.content, c.record, got, err)
		}
	}
}
