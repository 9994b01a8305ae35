//go:build linux

package main_test

import (
	"archive/zip"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/hack/testkit"
)

// The subtests share one home, since warming its caches is the slow part.
func TestGoToolchain(t *testing.T) {
	t.Parallel()
	w := newGoWorld(t)
	// A subtest must not call w.Must, which would end its parent.
	sh := func(t *testing.T, script string) string {
		t.Helper()
		r := w.Sh("set -e; exec 2>&1\n" + script)
		if r.Status != 0 {
			t.Fatalf("%s\n%v", script, r)
		}
		return r.Stdout
	}
	// Hashing GOROOT at every turn would take most of the time.
	snapshot := func(t *testing.T) string {
		return testkit.Snapshot(t, w.Home, w.Project, filepath.Join(w.Home, "sdk"))
	}

	t.Run("paths are the real ones", func(t *testing.T) {
		const show = `sh -c 'command -v go; go env GOVERSION GOROOT GOPATH GOCACHE GOMODCACHE'`
		got, want := sh(t, "nsrun "+show), sh(t, show)
		if got != want || strings.Count(want, w.Home) != 5 {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})

	t.Run("GOROOT is read-only", func(t *testing.T) {
		const write = `sh -c 'touch "$(go env GOROOT)/VERSION"'`
		sh(t, write)
		if r := w.Sh("nsrun " + write); r.Status != 1 || !strings.Contains(r.Stderr, "Read-only file system") {
			t.Error(r)
		}
	})

	t.Run("caches are warm", func(t *testing.T) {
		const compiles, build = "/compile ", " go build -x -o /dev/null ./cmd/tool"
		if out := sh(t, "nsrun GOPROXY=off"+build); strings.Contains(out, compiles) || !strings.Contains(out, "WORK=") {
			t.Errorf("want a build that compiles nothing:\n%s", out)
		}
		if out := sh(t, "echo '// edited' >>cmd/tool/main.go; nsrun"+build); strings.Count(out, compiles) != 1 {
			t.Errorf("want a build that compiles the edited package alone:\n%s", out)
		}
	})

	t.Run("installed tools run", func(t *testing.T) {
		if out := sh(t, "nsrun tool; nsrun sh -c tool"); out != "early\nearly\n" {
			t.Errorf("got %q", out)
		}
	})

	t.Run("settings are kept without credentials", func(t *testing.T) {
		const show = `sh -c 'go env GOPRIVATE GOFLAGS GOPROXY; cat "$(go env GOENV)"'`
		if out := sh(t, show); !strings.Contains(out, "fake-password") {
			t.Fatalf("the control shows no credential:\n%s", out)
		}
		out := sh(t, "nsrun --quiet "+show)
		if !strings.HasPrefix(out, "corp.invalid\n-vet=off\nhttp://127.0.0.1:1/go\n") || strings.Contains(out, "fake-password") {
			t.Errorf("got\n%s", out)
		}
	})

	t.Run("settings changed inside last for the run", func(t *testing.T) {
		out := sh(t, `nsrun --quiet sh -c 'go env -w GOPRIVATE=other.invalid; go env GOPRIVATE'
			nsrun --quiet go env GOPRIVATE; go env GOPRIVATE`)
		if out != "other.invalid\ncorp.invalid\ncorp.invalid\n" {
			t.Errorf("got\n%s", out)
		}
	})

	t.Run("without namespaces", func(t *testing.T) {
		const run, build = "probe on docker nsrun --quiet --isolation auto ", " go build -x -o /dev/null ./cmd/tool"
		sh(t, build)
		before := snapshot(t)
		if out := sh(t, run+"GOPROXY=off"+build); strings.Contains(out, "/compile ") || !strings.Contains(out, "WORK=") {
			t.Errorf("want a build that compiles nothing:\n%s", out)
		}
		sh(t, "echo '// edited without namespaces' >>cmd/tool/main.go")
		for _, want := range []int{1, 0} {
			if out := sh(t, run+build); strings.Count(out, "/compile ") != want {
				t.Errorf("want %d compilations:\n%s", want, out)
			}
		}
		// One module comes from the host's cache, and the other from the proxy.
		sh(t, `mkdir more; cd more; echo 'package more; import (_ "example.invalid/early"; _ "example.invalid/late")' >more.go
			printf 'module more\ngo 1.22\nrequire (\nexample.invalid/early v1.0.0\nexample.invalid/late v1.0.0\n)\n' >go.mod
			mv $OUT/example.invalid/early $OUT/away; GOPROXY=file://$OUT `+run+`go build -mod=mod; mv $OUT/away $OUT/example.invalid/early; rm -r ../more`)
		if diff := testkit.Diff(before, snapshot(t)); diff != "" {
			t.Errorf("the home changed:\n%s", diff)
		}
	})

	// Go's key for a test result holds GODEBUG, but no file outside the module.
	for name, c := range map[string]struct{ outside, inside string }{
		"plain":             {"go test", "nsrun go test"},
		"same home":         {"go test", "nsrun --same-home go test"},
		"GODEBUG inherited": {"GODEBUG=x=1 go test", "GODEBUG=x=1 nsrun go test"},
		"GODEBUG by flag":   {"GODEBUG=x=1 go test", "nsrun --env GODEBUG=x=1 go test"},
		"GODEBUG in script": {"GODEBUG=x=1 go test", `nsrun sh -c 'GODEBUG=x=1 go test "$0"'`},
		"GODEBUG unset":     {"go test", "nsrun --unset GODEBUG go test"},
		"Landlock":          {"go test", "nsrun --isolation landlock go test"},
		"Landlock, GODEBUG": {"GODEBUG=x=1 go test", "nsrun --isolation landlock env GODEBUG=x=1 go test"},
	} {
		t.Run("results do not cross/"+name, func(t *testing.T) {
			sh(t, c.outside+" ./needshome")
			if out := sh(t, c.outside+" ./needshome"); !strings.Contains(out, "(cached)") {
				t.Fatalf("the control is not cached:\n%s", out)
			}
			if r := w.Sh(c.inside + " ./needshome"); r.Status != 1 || !strings.Contains(r.Stdout, "sees the home: false") {
				t.Errorf("a pass outside counted inside: %v", r)
			}
			sh(t, c.inside+" ./needsnohome")
			if r := w.Sh(c.outside + " ./needsnohome"); r.Status != 1 || !strings.Contains(r.Stdout, "sees the home: true") {
				t.Errorf("a pass inside counted outside: %v", r)
			}
		})
	}

	t.Run("a cached pass does not get through the gate", func(t *testing.T) {
		w.Write("leaky/leaky_test.go", `package leaky; import ("syscall"; "testing")
			func TestLeak(*testing.T) { syscall.ForkExec("/bin/sleep", []string{"sleep", "600"}, nil) }`)
		got := sh(t, `nsrun go test ./leaky >/dev/null; nsrun go test ./leaky | grep -o cached
			for how in '--isolation landlock go' 'env GODEBUG=x=1 go'; do for _ in 1 2; do
				nsrun --fail-on-leak $how test ./leaky >/dev/null 2>&1 || echo $?
			done; done`)
		if want := "cached\n123\n123\n123\n123\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})

	// This comes last: its control empties the caches.
	t.Run("the home does not change", func(t *testing.T) {
		for _, script := range []string{
			`echo "// edited again" >>cmd/tool/main.go; go build -o /dev/null ./cmd/tool`,
			`GOPROXY=file://` + w.Out + ` go mod download example.invalid/late@v1.0.0`,
			`go env -w GOPRIVATE=other.invalid`,
			`go clean -cache`,
			`cd "$(go env GOMODCACHE)"; chmod -R u+w example.invalid; rm -r example.invalid`,
		} {
			before := snapshot(t)
			sh(t, "nsrun sh -ec '"+script+"'")
			if diff := testkit.Diff(before, snapshot(t)); diff != "" {
				t.Errorf("%s changed the home:\n%s", script, diff)
			}
			if sh(t, script); snapshot(t) == before {
				t.Errorf("%s changes nothing even without nsrun", script)
			}
		}
	})
}

// newGoWorld returns a home with Go in ~/sdk, warm caches, a tool in ~/go/bin and
// go env settings. Its project is a module with one dependency.
func newGoWorld(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Setenv("PATH", w.Home+"/sdk/go/bin:"+w.Home+"/go/bin:"+w.Getenv("PATH"))
	w.Must(`mkdir -p ~/sdk/go
		tar -C "$1" -ch --exclude=testdata --exclude='*_test.go' --exclude=src/cmd VERSION go.env bin pkg src |
			tar -C ~/sdk/go -x --no-same-owner
		chmod u+w ~/sdk/go/VERSION`, callersGo(t, "env", "GOROOT"))
	seedBuildCache(t, w)
	publishModule(t, w, "early")
	publishModule(t, w, "late")

	marker := filepath.Join(w.Home, "marker")
	w.Write(marker, "")
	w.Write("go.mod", "module example.invalid/project\n\ngo 1.22\n\nrequire example.invalid/early v1.0.0\n")
	w.Write("cmd/tool/main.go", "package main\n\nimport \"example.invalid/early\"\n\nfunc main() { println(early.Name) }\n")
	for name, want := range map[string]bool{"needshome": true, "needsnohome": false} {
		w.Write(name+"/home_test.go", fmt.Sprintf(`package home

import ("os"; "testing")

func TestHome(t *testing.T) {
	if _, err := os.ReadFile(%q); (err == nil) != %t {
		t.Fatal("sees the home:", err == nil)
	}
}
`, marker, want))
	}
	// With telemetry on, a process that outlives go would write to the home at any moment.
	w.Must(`go telemetry off
		go env -w GOFLAGS=-vet=off GOSUMDB=off GOPRIVATE=corp.invalid GOPROXY=http://me:fake-password@127.0.0.1:1/go
		GOPROXY=file://$OUT go mod tidy
		go install -buildvcs=false ./cmd/tool
		go build -o /dev/null ./cmd/tool`)
	return w
}

// callersGo runs the go command that is running the tests.
func callersGo(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatalf("go %q: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// seedBuildCache saves compiling the standard library. It copies the caller's
// index entries, and the archives of the packages that a test imports.
func seedBuildCache(t *testing.T, w *testkit.World) {
	t.Helper()
	archives := callersGo(t, "list", "-export", "-deps", "-f", "{{.Export}}", "testing", "testing/internal/testdeps")
	w.Must(`mkdir -p ~/.cache/go-build; cd "$1"
		{ find . -name '*-a'; echo "$2" | sed -nE 's|.*/(../[^/]*)$|\1|p'; } |
			tar -c --ignore-failed-read -T - | tar -C ~/.cache/go-build -x --no-same-owner`,
		callersGo(t, "env", "GOCACHE"), archives)
}

// publishModule adds example.invalid/NAME to a module proxy in the directory w.Out.
func publishModule(t *testing.T, w *testkit.World, name string) {
	t.Helper()
	module := "example.invalid/" + name
	goMod := "module " + module + "\n"
	var archive strings.Builder
	z := zip.NewWriter(&archive)
	for file, content := range map[string]string{
		"go.mod": goMod, "name.go": fmt.Sprintf("package %s\n\nconst Name = %q\n", name, name),
	} {
		f, err := z.Create(module + "@v1.0.0/" + file)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(f, content)
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	version := filepath.Join(w.Out, module, "@v", "v1.0.0")
	w.Write(version+".info", `{"Version":"v1.0.0"}`)
	w.Write(version+".mod", goMod)
	w.Write(version+".zip", archive.String())
}

// giveGo puts the caller's go on a World's PATH, with a warm cache.
func giveGo(t *testing.T, w *testkit.World) {
	t.Helper()
	w.Setenv("PATH", w.Getenv("PATH")+":"+filepath.Dir(testkit.NeedTool(t, "go")))
	seedBuildCache(t, w)
}
