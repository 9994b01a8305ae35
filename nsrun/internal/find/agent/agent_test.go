//go:build linux

package agent

import (
	"slices"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
)

// An agent gets the user's arguments as they were, after its own.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"--full-auto", "/bin/codex\n-c\nsandbox_mode=\"read-only\"", "sh\n-c\nread-only", "codex\n=\n"} {
		f.Add(seed)
	}
	a := Agent{Name: "codex", NoSandbox: []string{"--off"}, SandboxWords: []string{"read-only", "--full-auto"}}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\n")
		command := a.Command(slices.Clone(args), false)
		own := args[1:]
		if strings.HasPrefix(line, "-") {
			own = args
		}
		if a.runs(command) && !slices.Equal(command[1:], slices.Concat(a.NoSandbox, own)) || !a.runs(command) && !slices.Equal(command, args) {
			t.Errorf("%q became %q", args, command)
		}
		n := site.NewNeeds(nil, command)
		a.Grant(nil, n, false)
		mentioned := strings.Contains(line, "read-only") || strings.Contains(line, "--full-auto")
		if warned := len(n.Notices) > 0; warned && !mentioned || !warned && a.runs(command) && slices.Contains(own, "--full-auto") {
			t.Errorf("%q gave %q", command, n.Notices)
		}
	})
}
