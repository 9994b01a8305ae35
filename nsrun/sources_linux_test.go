package nsrun_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/hack/testkit"
	"github.com/nsrun/nsrun/nsrun"
)

func TestHarnessProtectsItsOwnPolicyFile(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("harness.json", "strict")
	command := func(script, read string) *nsrun.Cmd {
		cmd := shell(t.Context(), w, script)
		cmd.Policy.Sources = []nsrun.Source{{Path: "harness.json", Content: []byte(read)}}
		return cmd
	}
	refused := func(cmd *nsrun.Cmd) {
		t.Helper()
		if start, ok := errors.AsType[*nsrun.StartError](cmd.Run()); !ok || !strings.Contains(start.Error(), "harness.json changed") {
			t.Fatalf("got %v", start)
		}
		if _, err := os.Stat(w.Project + "/ran"); err == nil {
			t.Fatal("the command ran")
		}
	}
	if err := command("printf loose >harness.json", "strict").Run(); err != nil {
		t.Fatal(err)
	}
	refused(command("touch ran", "loose"))
	// As if a run had put it back just after the harness read it.
	w.Write("harness.json", "strict")
	refused(command("touch ran", "loose"))
	w.Write("harness.json", "loose")
	if paths, err := command("", "loose").Accept(); err != nil || !slices.Equal(paths, []string{w.Project + "/harness.json"}) {
		t.Fatalf("accepted %q, %v", paths, err)
	}
	if out, err := command("echo ran", "loose").Output(); err != nil || string(out) != "ran\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
