//go:build linux

package main_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/hack/testkit"
)

// A scenario is a shell script and what it prints. Each run gets a new World.
//
// A script that uses $RUN runs twice: with "nsrun" there, and with nothing
// there as the control. Output is compared word by word, with the World's
// directories spelled $P, $HOME and $OUT.
type scenario struct {
	name    string
	tools   string // programs that it needs beyond a shell, coreutils and git
	who     caller
	mounts  string // run first, as root of a throwaway mount namespace
	script  string
	want    string
	outside string // what the control prints, if not the same
}

type caller int

const (
	anyCaller      caller = iota // whoever runs the tests and, if that is root, an ordinary user too
	ordinaryCaller               // never root
	rootCaller                   // root, who may also mount in the script
)

// Mounts that give a control its own copy of the machine's shared places.
const (
	decoyScratch = `for d in /tmp /var/tmp /dev/shm /run; do mount -n -t tmpfs x $d; done;`
	decoyEtc     = `mkdir "$OUT/etc"; echo "me:x:$OWNER::$HOME:/bin/sh" >"$OUT/etc/passwd"
		mount -n --bind "$OUT/etc" /etc;`
)

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for tool := range strings.FieldsSeq(s.tools) {
				testkit.NeedTool(t, tool)
			}
			if s.who != ordinaryCaller {
				s.check(t, testkit.NewWorld)
			}
			// CI sets the variable, as it runs all tests again as an ordinary user.
			if s.who == ordinaryCaller || s.who == anyCaller && os.Getuid() == 0 && os.Getenv("NSRUN_NO_REPEAT") != "1" {
				s.check(t, testkit.NewUserWorld)
			}
		})
	}
}

func (s scenario) check(t *testing.T, newWorld func(testing.TB) *testkit.World) {
	t.Helper()
	switch {
	case !strings.Contains(s.script, "$RUN") && !strings.Contains(s.script, "${RUN"):
		if s.outside != "" {
			t.Fatal("the script has no $RUN, so its control would not run")
		}
	case s.outside == "":
		s.play(t, newWorld(t), "", s.want)
	default:
		s.play(t, newWorld(t), "", s.outside)
	}
	s.play(t, newWorld(t), "nsrun", s.want)
}

func (s scenario) play(t *testing.T, w *testkit.World, run, want string) {
	t.Helper()
	w.Setenv("RUN", run)
	w.Setenv("OWNER", strconv.Itoa(w.UID)+":"+strconv.Itoa(w.GID))
	var r testkit.Result
	switch {
	case s.who == rootCaller:
		r = w.ShRoot("set -e\n" + s.mounts + "\nset +e\n" + s.script)
	case s.mounts != "":
		r = w.ShOuter(s.mounts, s.script)
	default:
		r = w.Sh(s.script)
	}
	got := strings.Join(strings.Fields(abbreviate(w, r.Stdout)), " ")
	if got != want {
		t.Errorf("uid %d, RUN=%s\n got: %s\nwant: %s\nstderr:\n%s", w.UID, run, got, want, r.Stderr)
	}
}

func abbreviate(w *testkit.World, text string) string {
	return strings.NewReplacer(w.Project, "$P", w.Home, "$HOME", w.Out, "$OUT").Replace(text)
}

// A refusal is a script that ends in an nsrun that must not start its command.
// $CMD is a command that would show on standard output.
type refusal struct {
	name   string
	script string
	cause  string // part of the first line
	hint   string // part of the second
}

var errorAndHint = regexp.MustCompile(`^nsrun: (\PC+)\nnsrun: hint: (\PC+)\n$`)

func runRefusals(t *testing.T, refusals []refusal) {
	t.Helper()
	t.Parallel()
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := testkit.NewWorld(t)
			w.Setenv("CMD", "echo ran")
			r := w.Sh(c.script)
			m := errorAndHint.FindStringSubmatch(abbreviate(w, r.Stderr))
			if r.Status != 125 || r.Stdout != "" || m == nil {
				t.Fatalf("want status 125, no output, a cause and a hint; got %v", r)
			}
			if !strings.Contains(m[1], c.cause) || !strings.Contains(m[2], c.hint) {
				t.Errorf("want %q in the cause and %q in the hint; got\n%s", c.cause, c.hint, m[0])
			}
			if strings.Contains(r.Stderr, "decoy-secret") {
				t.Errorf("the message shows a value:\n%s", r.Stderr)
			}
		})
	}
}

// withPrelude puts shell text before each script.
func withPrelude(prelude string, scenarios []scenario) []scenario {
	for i := range scenarios {
		scenarios[i].script = prelude + scenarios[i].script
	}
	return scenarios
}
