package nsrun_test

import (
	"errors"
	"os"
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
	refused := func(cmd *nsrun.Cmd, cause string) {
		t.Helper()
		if start, ok := errors.AsType[*nsrun.StartError](cmd.Run()); !ok || !strings.Contains(start.Error(), "harness.json "+cause) {
			t.Fatalf("want %q, got %v", cause, start)
		}
		if _, err := os.Stat(w.Project + "/ran"); err == nil {
			t.Fatal("the command ran")
		}
	}
	if err := command("printf loose >harness.json", "strict").Run(); err != nil {
		t.Fatal(err)
	}
	refused(command("touch ran", "loose"), "changed")
	refused(command("touch ran", strings.Repeat("x", 1<<20+1)), "is larger")
	// As if a run had put it back just after the harness read it, or missed it.
	w.Write("harness.json", "strict")
	refused(command("touch ran", "loose"), "is no longer")
	missed := command("touch ran", "")
	missed.Policy.Sources[0].Content = nil
	refused(missed, "is no longer")
	w.Write("harness.json", "loose")
	cmd := command("", "loose")
	list, err := cmd.Alterations()
	if err != nil || len(list) != 1 || list[0].Path != w.Project+"/harness.json" {
		t.Fatalf("alterations: %+v, %v", list, err)
	}
	if err := cmd.Accept(); err != nil {
		t.Fatal(err)
	}
	refused(command("touch ran", "loose"), "changed")
	w.Write("harness.json", "looser")
	if cmd.Accept(list...) == nil || cmd.Accept(nsrun.Alteration{Path: list[0].Path}) == nil {
		t.Fatal("accepted what was not listed")
	}
	w.Write("harness.json", "loose")
	if err := cmd.Accept(list...); err != nil {
		t.Fatal(err)
	}
	if out, err := command("echo ran", "loose").Output(); err != nil || string(out) != "ran\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
