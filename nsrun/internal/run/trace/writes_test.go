//go:build linux

package trace

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

// Only git's command decides, and not an option's value or an argument.
func FuzzGitCommand(f *testing.F) {
	f.Add("status", "commit", "diff")
	f.Add("/p", "status", "--short")
	f.Fuzz(func(t *testing.T, value, command, argument string) {
		if strings.Contains(value+command, "\x00") || strings.HasPrefix(command, "-") {
			return
		}
		a := attempt{proc: t.TempDir()}
		line := strings.Join([]string{"git", "-C", value, "--no-pager", "-c", value, command, argument, ""}, "\x00")
		if err := errors.Join(os.WriteFile(a.proc+"/comm", []byte("git\n"), 0o600), os.WriteFile(a.proc+"/cmdline", []byte(line), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := a.refreshesIndex(target{name: "/p/.git/index.lock"}); got != slices.Contains([]string{"status", "diff", "describe"}, command) {
			t.Errorf("%q gave %v", line, got)
		}
	})
}
