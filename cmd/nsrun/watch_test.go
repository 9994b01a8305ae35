//go:build linux

package main_test

import "testing"

// watchTools adds to configTools. can prints whether a run may write there, or
// nsrun's status. crowd makes the project too large for the search at its start.
// hold starts a run that waits for release before it does the rest.
const watchTools = `can() { nsrun "$@" sh -c 'touch x && echo writes || echo cannot' || echo $?; }
	strict() { mkdir -p "$1"; put "$1/.nsrun.toml" 'project-mode = "ro"'; }
	crowd() { seq 3000 | xargs touch; }
	hold() { mkfifo "$OUT/go" "$OUT/up"; nsrun sh -c "echo; read -r _; $1" <>"$OUT/go" >"$OUT/up" & held=$!; read -r _ <"$OUT/up"; }
	release() { echo >"$OUT/go"; wait $held; }
	later() { sleep 0.05; }
	`

func runWatchScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	runScenarios(t, withPrelude(configTools+watchTools, scenarios))
}

func TestWatchingLeavesOrdinaryWorkAlone(t *testing.T) {
	const records = `find "$NSRUN_STATE_DIR/watch-v1" -path '*/runs/*' | wc -l; `
	runWatchScenarios(t, []scenario{{
		name:   "the user's edits between runs apply at once",
		script: `strict sub; can; cd sub; can; put .nsrun.toml 'net = "none"'; can; (cd ..; can); rm .nsrun.toml; can; strict .; can; ` + records,
		want:   "writes cannot writes writes writes cannot 0",
	}, {
		name:   "a file that is put back needs no consent",
		script: `strict sub; git add sub; nsrun rm -r sub; git checkout -q sub; cd sub; can; ` + records,
		want:   "cannot 0",
	}, {
		name:   "later runs add no records of one change",
		script: `strict sub; nsrun rm sub/.nsrun.toml; for i in 1 2 3; do nsrun true; done; nsrun --project-mode ro true; ` + records,
		want:   "1",
	}, {
		name:   "a suite makes and deletes repositories",
		script: `for i in 1 2 3; do nsrun sh -c "rm -rf tmp; git init -q tmp/$i"; echo $?; done; nsrun true; ` + records,
		want:   "0 0 0 0",
	}, {
		name:   "files move across the directory of a policy",
		script: `strict sub; (cd sub; can); nsrun sh -c 'ln tracked sub/linked; echo $?'`,
		want:   "cannot 0",
	}, {
		name:   "a manifest is replaced",
		script: `rm -rf .git; mkdir sub; touch go.work; echo a >sub/go.mod; cd sub; nsrun sed -i s/a/b/ go.mod; nsrun cat go.mod`,
		want:   "b",
	}, {
		name:   "a checkout follows a run that was killed",
		script: `put .nsrun.toml 'net = "none"'; hold true; kill -9 $held; wait; put .nsrun.toml 'timeout = 60'; can`,
		want:   "writes",
	}, {
		name:   "the user's links between runs are followed",
		script: `nsrun true; later; ln -s ~/data bin; later; nsrun true; (cd bin; nsrun cat f); mkdir ../next; cd ../next; PATH=$P/bin:$PATH; peek`,
		want:   "data data",
	}, {
		name:   "the user's link lies where runs write",
		script: `mkdir build; ln -s ~/data build/data; later; nsrun touch build/out; cd build/data; nsrun cat f`,
		want:   "data",
	}, {
		name: "runs write beside the user's link and settings",
		script: `mkdir -p env/links ~/.npm/_cacache; ln -s ~/other env/links/other; echo "cafile=$HOME/data/f" >env/links/rc; ln -s "$P/env/links/rc" ~/.npmrc; later
			nsrun touch env/links/new; mkdir ../next; cd ../next; nsrun --ro "$P/env/links/other" cat ~/data/f ~/other/f`,
		want: "data other",
	}, {
		name: "a link is made the user's after a run was killed",
		script: `ln -s ~/data bin; hold true; kill -9 $held; wait; touch -h bin; mkdir ../next; cd ../next; PATH=$P/bin:$PATH
			peek; later; touch -h "$P/bin"; peek`,
		want: "hidden data",
	}, {
		name:   "an installation that a run made serves another project",
		script: `nsrun sh -c 'mkdir -p env/bin env/conda-meta; echo made >env/f'; mkdir ../next; cd ../next; PATH=$P/env/bin:$PATH; nsrun cat "$P/env/f"`,
		want:   "made",
	}, {
		name:   "a policy is added during a run that leaves it alone",
		script: `hold true; strict .; can; release; put .nsrun.toml 'net = "none"'; can; ` + records,
		want:   "cannot writes 0",
	}, {
		name:   "nothing is at stake, and there is nowhere to record",
		script: `touch "$OUT/file"; NSRUN_STATE_DIR=$OUT/file/state nsrun echo ran 2>&1 | grep -o -e 'cannot write the record' -e ^ran`,
		want:   "cannot write the record ran",
	}, {
		name:   "a worktree of a bare repository is added during a run",
		script: `mv .git .bare; echo 'gitdir: .bare' >.git; later; hold true; git worktree add -q feature; release; cd feature; nsrun git log --format=%s`,
		want:   "first",
	}, {
		name: "runs write all around the user's settings, which an earlier one has seen",
		script: `mkdir -p npm ~/.npm/_cacache; echo "cafile=$HOME/data/f" >npm/rc; ln -s "$P/npm/rc" ~/.npmrc; later
			nsrun true; nsrun touch npm/new new; mkdir ../next; cd ../next; peek`,
		want: "data",
	}, {
		name:   "a run deletes what a link of a flag leads to, and another brings it back",
		script: `mkdir d; ln -s d link; nsrun --ro link true; nsrun rmdir d; nsrun mkdir d; can --ro link`,
		want:   "writes",
	}, {
		name:   "a worktree is added during a run",
		script: `hold true; git worktree add -q ../tree; release; cd ../tree; nsrun git log --format=%s`,
		want:   "first",
	}, {
		name:   "flags go on without the files",
		script: `strict sub; nsrun rm sub/.nsrun.toml; cd sub; can --no-config; can --trust-config; can`,
		want:   "writes writes 125",
	}, {
		name:   "runs cannot see the record",
		script: `export NSRUN_STATE_DIR=$P/state; nsrun true; $RUN sh -c 'ls state/watch-v1 | grep -c known; mv state moved; echo $?'`,
		want:   "0 1", outside: "1 0",
	}})
}

func TestWatchRefusals(t *testing.T) {
	const sub = `mkdir sub; echo 'net = "none"' >sub/.nsrun.toml; `
	runRefusals(t, []refusal{
		{"removed", sub + `nsrun rm sub/.nsrun.toml; cd sub; nsrun $CMD`, "$P/sub/.nsrun.toml was removed while a run", "nsrun config trust"},
		{"explained", sub + `nsrun sh -c 'echo >>sub/.nsrun.toml'; cd sub; nsrun explain`, "$P/sub/.nsrun.toml changed while a run", "nsrun config trust"},
		{"odd name", `d=$(printf 'a\033[2J\nb\377'); git init -q "$d"; nsrun rm -rf "$d/.git"; cd "$d"; nsrun $CMD`, "the project would be $P", "--project"},
		{"link", `ln -s tracked link; nsrun --hide link ln -sfn . link; nsrun --hide link $CMD`, "the link $P/link changed", "it led to tracked"},
		{"a kept home that holds the record", `NSRUN_STATE_DIR=~/kept/state nsrun --keep-home ~/kept $CMD`, "state directory", "of its own"},
		{"nowhere to record", sub + `touch "$OUT/file"; NSRUN_STATE_DIR=$OUT/file/state nsrun --quiet $CMD`, "cannot write the record", "NSRUN_STATE_DIR"},
	})
}
