//go:build linux

package gitcopy

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/state/gitcmd"
)

// A mockShell gives its answers in turn, and then empty ones. It runs nothing.
type mockShell struct {
	answers []string
	out     bytes.Buffer
}

func (m *mockShell) Write(script []byte) (int, error) {
	// The script ends by printing the marker and a zero.
	text := strings.TrimSuffix(string(script), `\n'`+"\n")
	end := "\n" + text[strings.LastIndex(text, `\n`)+2:] + "\n"
	if len(m.answers) > 0 {
		m.out.WriteString(m.answers[0])
		m.answers = m.answers[1:]
	}
	m.out.WriteString(end + end)
	return len(script), nil
}

func mockGit(t *testing.T, answers ...string) gitcmd.Git {
	m := &mockShell{answers: answers}
	shell, err := gitcmd.StartShell(func(string, []mounts.Mount) (io.Writer, io.Reader, func(), error) { return m, &m.out, func() {}, nil }, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return shell.Git("/copy")
}

// The copy chooses what its logs say. Only an object's name may be taken for one.
func FuzzLogs(f *testing.F) {
	f.Add(someID + " WIP on a: b\x00" + someID + " \x00")
	f.Add("commit " + someID + "\n\x00" + someID + "\x00Me\x00subject\n\nbody\n\x00\n")
	f.Add("--all x\x00--all\x00\x00")
	f.Fuzz(func(t *testing.T, out string) {
		found, err := readRefs(mockGit(t, stashRef+" "+someID+"  \n", out))
		if err == nil && len(found.stashes) != len(gitcmd.Records(out)) || slices.ContainsFunc(found.stashes, func(s stash) bool { return !isID(s.id) }) {
			t.Errorf("the stashes are %q, %v", found.stashes, err)
		}
		r := Repo{copy: mockGit(t, out)}
		log, _ := r.Log(&Change{Name: "refs/heads/a", New: someID, kind: kindRef}, nil)
		for _, c := range log.Commits {
			if !isID(c.ID) || strings.Contains(c.Author+c.Message, "\x00") {
				t.Errorf("a commit is %q", c)
			}
		}
	})
}
