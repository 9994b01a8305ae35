//go:build linux

package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/find/toolchain"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

func FuzzProjectFiles(f *testing.F) {
	f.Add("# store-dir=/a\nregistry=https://a.test\n")
	f.Add("store-dir = /a ; c")
	f.Add("module m\nrequire (\n\ta.test/A v1.0.0\n\tb.test/b v1.0.0 // indirect\n)\nreplace a.test/A => ../a\n")
	tool := toolchain.Tool{Overrides: []toolchain.Override{{Var: "STORE", File: "rc", Key: "store-dir"}}}
	f.Fuzz(func(t *testing.T, text string) {
		s := &site.Site{Facts: &host.Facts{Files: new(host.Files)}}
		s.Project = s.Resolve(t.TempDir()).Real
		s.WorkDir = s.Project
		write := func(name, text string) {
			if err := os.WriteFile(s.Project+"/"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		tools := Tools{site: s}
		write("rc", "#"+strings.ReplaceAll(text, "\n", "\n;"))
		if tools.overridden(tool, "STORE") {
			t.Error("a comment counts as a setting")
		}
		write("rc", text+"\nstore-dir=/b")
		if !tools.overridden(tool, "STORE") {
			t.Error("the setting was missed")
		}
		write("go.mod", text+"\nrequire absent.test/m v1.0.0\n")
		if !strings.Contains(text, "absent") && tools.hasRequirements(s.Project+"/cache") {
			t.Error("an empty cache holds the requirements")
		}
	})
}
