package mounts_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/hack/testkit"
	"github.com/nsrun/nsrun/mounts"
)

// inNamespaces runs the test again as process 1 of new namespaces, and is true only there.
func inNamespaces(t *testing.T) bool {
	if os.Getpid() == 1 && os.Getenv("TREE_TEST") != "" {
		return true
	}
	unshare := []string{"--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"}
	testkit.Need(t, exec.Command("unshare", append(unshare, "true")...).Run() == nil, "user namespaces")
	cmd := exec.Command("unshare", append(unshare, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), "TREE_TEST=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestNothingIsMadeInACoveredDirectory(t *testing.T) {
	if !inNamespaces(t) {
		return
	}
	tree, err := mounts.NewTree()
	if err == nil {
		err = tree.Enter([]mounts.Mount{
			{Kind: mounts.Proc, Target: "/proc"},
			{Kind: mounts.Tmpfs, Target: "/var"},
			{Kind: mounts.Dir, Target: "/var/before"},
			{Kind: mounts.Tmpfs, Target: "/var"},
			{Kind: mounts.Dir, Target: "/var/after"},
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	if entries, err := os.ReadDir("/var"); len(entries) != 1 || entries[0].Name() != "after" {
		t.Errorf("/var has %v, %v", entries, err)
	}
}
