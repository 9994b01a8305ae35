//go:build linux

package main_test

import (
	"strings"
	"testing"

	"github.com/nsrun/nsrun/hack/testkit"
)

// printsExactly runs a script in a World of its own, after setup.
func printsExactly(t *testing.T, setup, script, want string) {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Must(setup)
	if r := w.Sh(script); r.Stdout != want {
		t.Errorf("%s\nwant %q, got %v", script, want, r)
	}
}

// A shell under a test binary's name does with its arguments what it is told.
const shellAsGoTest = `cp /bin/sh sh.test; mkdir -p .git ~/secrets/FuzzX ~/other/.git; echo keep >.git/description
	echo decoy >~/secrets/k; echo decoy >~/secrets/FuzzX/k; echo 'go test fuzz v1' >~/secrets/FuzzX/input`

func TestGoTestArgumentsNeedATestBinary(t *testing.T) {
	t.Parallel()
	const write = ` -c 'echo ran; echo out >${1#*=}' x -test.trace=$HOME/out; cat ~/out`
	for name, c := range map[string]struct{ script, want string }{
		"a test binary":   {`nsrun ./sh.test` + write, "ran\nout\n"},
		"Delve's binary":  {`cp sh.test __debug_bin1; nsrun ./__debug_bin1` + write, "ran\nout\n"},
		"another program": {`nsrun /bin/sh` + write, "ran\n"},
		"a link to one":   {`ln -s /bin/sh link.test; nsrun ./link.test` + write, "ran\n"},
		"a script":        {`printf '#!/bin/sh\nexec sh "$@"' >s.test; chmod +x s.test; nsrun ./s.test` + write, "ran\n"},
		"left as given":   {`nsrun /bin/echo -test.trace foo`, "-test.trace foo\n"},
		"no repository or policy is copied out": {
			`nsrun ./sh.test -c 'cd ${1#*=} && mkdir .git && touch .git/HEAD .nsrun.toml kept' x -test.gocoverdir=$HOME/out; ls -A ~/out`, "kept\n",
		},
		"only corpus files are seeded": {
			`nsrun ./sh.test -c 'cd ${1#*=} && find . -type f' x -test.fuzzcachedir=$HOME/secrets`, "./FuzzX/input\n",
		},
	} {
		t.Run(name, func(t *testing.T) { printsExactly(t, shellAsGoTest, c.script, c.want) })
	}
}

func TestGoTestOutputsAreRefused(t *testing.T) {
	t.Parallel()
	w := testkit.NewWorld(t)
	w.Must(shellAsGoTest)
	for _, c := range []struct{ flags, output, cause string }{
		{"--hide ~/secrets", "fuzzcachedir=$HOME/secrets", "hidden"},
		{"--hide ~/secrets/FuzzX", "fuzzcachedir=$HOME/secrets", "hidden"},
		{"--hide ~/secrets", "trace=$HOME/secrets/k", "hidden"},
		{"--project-mode ro", "trace=.git/description", "git directory"},
		{"--project-mode ro", "gocoverdir=.", "git directory"},
		{"", "trace=$HOME/other/.git/config", "git directory"},
		{"--project-mode ro", "coverprofile=.nsrun.toml", "settings"},
		{"", "trace=$HOME/.config/nsrun/config.toml", "settings"},
		{"", "gocoverdir=$HOME", "a home"},
		{"", "gocoverdir=$HOME/.ssh", "many programs"},
	} {
		r := w.Sh(`nsrun ` + c.flags + ` ./sh.test -c 'echo ran' x -test.` + c.output)
		if r.Status != 125 || r.Stdout != "" || !strings.Contains(r.Stderr, c.cause) {
			t.Errorf("%+v: %v", c, r)
		}
	}
}

func TestCargoRunnerVariablesPass(t *testing.T) {
	t.Parallel()
	const names = "CARGO CARGO_MANIFEST_DIR CARGO_MANIFEST_PATH CARGO_PKG_NAME CARGO_PKG_AUTHORS CARGO_BIN_EXE_my-tool CARGO_TARGET_TMPDIR OUT_DIR"
	const all = names + " CARGO_REGISTRY_TOKEN"
	printsExactly(t, ":", `env $(printf '%s=v ' `+all+`) nsrun printenv `+all, strings.Repeat("v\n", len(strings.Fields(names))))
}

func TestNpmRunCarriesNothingForTheProject(t *testing.T) {
	t.Parallel()
	const setup = `mkdir -p ~/s/_cacache ~/s/lib/node_modules; echo decoy | tee ~/s/k ~/s/_cacache/k >~/s/lib/node_modules/k
		echo registry=https://decoy.invalid/ >~/s/rc; echo {} >package.json`
	for setting, file := range map[string]string{
		"npm_config_cafile=$HOME/s/k": "k", "NPM_CONFIG_CAFILE=$HOME/s/k": "k", "npm_config_cache=$HOME/s": "_cacache/k",
		"npm_config_prefix=$HOME/s": "lib/node_modules/k", "npm_config_userconfig=$HOME/s/rc": "rc",
	} {
		look := setting + ` nsrun sh -c 'grep -qs decoy "$0" && echo shown || echo hidden' ~/s/` + file + "\n"
		printsExactly(t, setup, look+"npm_lifecycle_event=test "+look+"npm_execpath=npm "+look, "shown\nhidden\nhidden\n")
	}
}
