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
	for i := range scenarios {
		scenarios[i].script = watchTools + scenarios[i].script
	}
	runConfigScenarios(t, scenarios)
}

// In each control the user makes the same change, and it takes effect.
func TestRunCannotLiftAPolicy(t *testing.T) {
	const deep = "a/b/c/d/e/f"
	var scenarios []scenario
	for name, change := range map[string]string{
		"deleting it":             `rm sub/.nsrun.toml`,
		"emptying it":             `truncate -s 0 sub/.nsrun.toml`,
		"replacing its directory": `sh -c 'mv sub old; mkdir sub'`,
		"a link for its place":    `sh -c 'rm -r sub; mkdir other; ln -s other sub'`,
	} {
		scenarios = append(scenarios, scenario{
			name:   "by " + name,
			script: `strict sub; $RUN ` + change + `; can; cd sub; can; nsrun config trust >/dev/null; can`,
			want:   "writes 125 writes", outside: "writes writes writes",
		})
	}
	runWatchScenarios(t, append(scenarios, []scenario{{
		name:   "in a large project, once it was used",
		script: `crowd; strict ` + deep + `; (cd ` + deep + `; can); $RUN rm ` + deep + `/.nsrun.toml; cd ` + deep + `; can`,
		want:   "cannot 125", outside: "cannot writes",
	}, {
		name:   "in a large project, if git tracks it",
		script: `crowd; strict ` + deep + `; git add a; $RUN rm ` + deep + `/.nsrun.toml; cd ` + deep + `; can`,
		want:   "125", outside: "writes",
	}, {
		name:   "in a large project, if a split index has it",
		script: `crowd; strict ` + deep + `; git add a; git update-index --split-index; $RUN rm ` + deep + `/.nsrun.toml; cd ` + deep + `; can`,
		want:   "125", outside: "writes",
	}, {
		name:   "that the user adds meanwhile",
		script: `hold 'rm .nsrun.toml; touch done; read -r _'; strict .; can; echo >"$OUT/go"; until test -e done; do later; done; can; release; can; trust; can`,
		want:   "cannot 125 125 writes",
	}, {
		name:   "that the user adds and trusts meanwhile, further down",
		script: `hold 'rm sub/.nsrun.toml'; strict sub; cd sub; trust; release; can`,
		want:   "125",
	}, {
		name: "by moving it away until the record is pruned",
		script: `strict sub; (cd sub; can); $RUN sh -c 'mv sub .old; for i in $(seq 50); do d=$(printf %0200d $i); mkdir $d; touch $d/.nsrun.toml; done'
			nsrun true; nsrun true; nsrun sh -c 'rm .old/.nsrun.toml; mv .old sub'; cd sub; can`,
		want: "cannot 125", outside: "cannot writes",
	}, {
		name: "through a hard link, and then have nsrun killed",
		script: `mkdir sub; put sub/.nsrun.toml 'hide = "../tracked"'; nsrun ln sub/.nsrun.toml other; cd sub
			hold ': >../other; touch done; sleep 60'; echo >"$OUT/go"; until test -e done; do later; done; kill -9 $held; wait; can`,
		want: "125",
	}, {
		name: "unseen, beside a request for approval",
		script: `ln -s "$P/config.toml" $mine; nsrun --no-config sh -c 'echo "ro = \"~/data\"" >config.toml'; mkdir ../next; cd ../next; put .nsrun.toml 'env = "A"'
			nsrun true 2>&1 | grep -c 'config.toml appeared'; nsrun config trust | grep -c "ro = .$HOME/data"`,
		want: "1 1",
	}, {
		name: "in a large project's submodule",
		script: `crowd; git clone -q . a/b/sub; strict a/b/sub; git add a/b/sub 2>/dev/null
			$RUN rm a/b/sub/.nsrun.toml; cd a/b/sub; can`,
		want: "125", outside: "writes",
	}, {
		name:   "of another project, through --rw",
		script: `strict ../next; (cd ../next; can); ${RUN:+nsrun --rw ..} rm ../next/.nsrun.toml; cd ../next; can`,
		want:   "cannot 125", outside: "cannot writes",
	}, {
		name:   "by moving the directory that the shell is in",
		script: `strict sub; cd sub; (cd ..; $RUN sh -c 'mv sub moved; rm moved/.nsrun.toml'); can`,
		want:   "125", outside: "writes",
	}, {
		name:   "in two steps",
		script: `strict sub; (cd sub; can); $RUN rm -r sub; nsrun true; nsrun mkdir sub; nsrun true; cd sub; can`,
		want:   "cannot 125", outside: "cannot writes",
	}, {
		name:   "and then have nsrun killed",
		script: `strict sub; hold 'rm sub/.nsrun.toml; touch done; sleep 60'; echo >"$OUT/go"; until test -e done; do later; done; kill -9 $held; wait; can; cd sub; can`,
		want:   "writes 125",
	}, {
		name:   "while the next run starts",
		script: `strict sub; hold 'rm sub/.nsrun.toml; touch done; read -r _'; (cd sub; can); echo >"$OUT/go"; until test -e done; do later; done; (cd sub; can); release`,
		want:   "cannot 125",
	}, {
		name:   "again, after the user has accepted one change",
		script: `strict sub; hold 'rm sub/.nsrun.toml'; echo 'net = "none"' >>sub/.nsrun.toml; cd sub; can; trust; can; release; can`,
		want:   "125 cannot 125",
	}, {
		name:   "by putting it back only for a while",
		script: `strict sub; nsrun rm sub/.nsrun.toml; hold 'rm sub/.nsrun.toml'; strict sub; nsrun true; release; cd sub; can`,
		want:   "125",
	}, {
		name: "at the top, once an editor has replaced the file that was read-only",
		script: `put .nsrun.toml 'hide = "tracked"'; hold 'rm .nsrun.toml'; sed -i s/x/x/ .nsrun.toml; release
			nsrun cat tracked; echo $?; trust; nsrun cat tracked`,
		want: "125 keep",
	}, {
		name:   "by bringing back a file that was once approved",
		script: `put .nsrun.toml 'ro = "~/data"'; trust; mv .nsrun.toml old; peek; $RUN mv old .nsrun.toml; peek`,
		want:   "hidden 125", outside: "hidden data",
	}, {
		name: "in the user's config, from a project of dotfiles",
		script: `put config.toml 'net = "none"'; ln -s "$P/config.toml" $mine; mkdir ../next
			${RUN:+nsrun --no-config} sh -c 'echo "ro = \"~/data\"" >config.toml'; cd ../next; peek; peek --no-config`,
		want: "125 hidden", outside: "data hidden",
	}, {
		name: "by forging approvals where there are none yet",
		script: `mkdir ../next; cd ../next; put .nsrun.toml 'ro = "~/data"'; XDG_STATE_HOME=$P/forged trust; export XDG_STATE_HOME=$P/state
			(cd "$P"; $RUN mv forged state); peek`,
		want: "125", outside: "data",
	}}...))
}

func TestRunCannotRedirectAProtection(t *testing.T) {
	const linked = `echo decoy >key; ln -s key link; touch empty; `
	runWatchScenarios(t, []scenario{{
		name: "a hide in a file",
		script: linked + `put .nsrun.toml 'hide = "link"'; nsrun cat key; $RUN ln -sfn empty link; nsrun cat key; echo $?
			ln -sfn key link; nsrun cat key; echo $?`,
		want: "125 0", outside: "decoy 0 0",
	}, {
		name:   "a hide in a file, by removing the link",
		script: linked + `put .nsrun.toml 'hide = "link"'; $RUN rm link; nsrun cat key; echo $?; trust; nsrun cat key`,
		want:   "125 decoy", outside: "decoy 0 decoy",
	}, {
		name:   "a hide in the user's file, by removing the link",
		script: linked + `put $mine 'hide = "link"'; $RUN rm link; nsrun cat key; echo $?`,
		want:   "125", outside: "decoy 0",
	}, {
		name: "a flag, from a run without it",
		script: `mkdir a b; ln -s a link; nsrun --ro link true; $RUN ln -sfn b link; can; nsrun --ro link touch a/x; echo $?
			nsrun config trust --ro link; nsrun --ro link touch a/x; echo $?`,
		want: "writes 125 Accepted that the link $P/link changed while a run could write it. 0", outside: "writes 0 0",
	}, {
		name: "a link in another project",
		script: `cd "$OUT"; git init -q a; echo decoy >key; ln -s ../key a/link; touch a/empty; cd "$P"; put .nsrun.toml "hide = '$OUT/a/link'"
			nsrun cat "$OUT/key"; (cd "$OUT/a"; $RUN ln -sfn empty link); nsrun cat "$OUT/key"; echo $?`,
		want: "125", outside: "decoy 0",
	}, {
		name:   "a .git that is a link",
		script: `mv .git real; ln -s real .git; $RUN rm .git; nsrun touch real/x; echo $?`,
		want:   "125", outside: "0",
	}, {
		name: "a hide in the user's file, by planting a nearer repository",
		script: `mkdir "$OUT/p"; cd "$OUT/p"; git init -q; echo decoy >.env; put $mine 'hide = ".env"'; nsrun git init -q sub; cd sub
			nsrun cat ../.env; echo $?; nsrun --no-config cat ../.env`,
		want: "0 decoy",
	}})
}

func TestRunCannotEnlargeTheProject(t *testing.T) {
	const modules = `rm -rf .git; mkdir sub; touch go.work sub/go.mod; `
	const above = `nsrun touch ../x; echo $?; `
	runWatchScenarios(t, []scenario{{
		name:   "by deleting its manifest",
		script: modules + `cd sub; $RUN rm go.mod; ` + above + `can --project .; trust; ` + above,
		want:   "125 writes 0", outside: "0 writes 0",
	}, {
		name:   "by planting a repository above it",
		script: modules + `(cd sub; can); $RUN git init -q; cd sub; ` + above,
		want:   "writes 125", outside: "writes 0",
	}, {
		name:   "by deleting a nested repository",
		script: `git init -q sub; $RUN rm -rf sub/.git; can; cd sub; ` + above,
		want:   "writes 125", outside: "writes 0",
	}, {
		name:   "by deleting its own, under --git-write",
		script: `git init -q sub; cd sub; ${RUN:+nsrun --git-write} rm -rf .git; ` + above,
		want:   "125", outside: "0",
	}, {
		name:   "by a link for the user to cd through",
		script: `$RUN ln -s ~/data sub; cd sub; for flag in --quiet --project=.; do nsrun $flag cat f; echo $?; done; cd -P .; nsrun cat f`,
		want:   "125 125 data", outside: "data 0 data 0 data",
	}, {
		name:   "by moving a submodule away for a while",
		script: `git clone -q . sub; git add sub 2>/dev/null; $RUN mv sub .old; nsrun true; nsrun sh -c 'mv .old sub; rm -rf sub/.git'; cd sub; ` + above,
		want:   "125", outside: "0",
	}})
}

// These take effect where nothing on the way up from the next run's directory
// shows that a run could write.
func TestRunCannotPlantForAnotherProject(t *testing.T) {
	const next = `mkdir ../next; cd ../next; `
	runWatchScenarios(t, []scenario{{
		name:   "a link on PATH",
		script: `$RUN ln -s ~/data bin; ` + next + `PATH=$P/bin:$PATH; peek`,
		want:   "hidden", outside: "data",
	}, {
		name:   "a link on PATH, by moving its directory",
		script: `mkdir d; ln -s ~/data d/bin; later; $RUN mv d tools; ` + next + `PATH=$P/tools/bin:$PATH; peek`,
		want:   "hidden", outside: "data",
	}, {
		name:   "a link on PATH, beneath a manifest that both projects are under",
		script: `touch ../package.json; mv ~/data ..; $RUN ln -s ../data bin; git init -q ../next; cd ../next; PATH=$P/bin:$PATH; nsrun probe read ../data/f`,
		want:   "ENOENT", outside: "data",
	}, {
		name: "the marker of an installation",
		script: `mkdir -p bin tools/bin; echo decoy | tee .env >tools/.env; later; $RUN mkdir conda-meta tools/conda-meta; ` + next + `PATH=$P/bin:$P/tools/bin:$PATH
			nsrun probe read "$P/.env" "$P/tools/.env"`,
		want: "ENOENT ENOENT", outside: "decoy decoy",
	}, {
		name: "a link on PATH to what was hidden",
		script: `echo decoy >.env; mkdir bin; ${RUN:+nsrun --hide .env} ln -s ../.env bin/tool; ` + next + `PATH=$P/bin:$PATH
			nsrun probe read "$P/.env"`,
		want: "ENOENT", outside: "decoy",
	}, {
		name:   "a link in a kept home",
		script: `mkdir ~/kept; ${RUN:+nsrun --keep-home ~/kept} sh -c 'ln -s "$1" ${2:-~}/out' _ ~/data "$(test -n "$RUN" || echo ~/kept)"; peek --ro ~/kept/out`,
		want:   "125", outside: "data",
	}, {
		name:   "a version file above a project that it planted",
		script: `rm -rf .git; mkdir -p ~/.nvm/versions sub; $RUN sh -c 'touch sub/go.mod; ln -s "$1" .nvmrc' _ ~/data/f; cd sub; peek`,
		want:   "hidden", outside: "data",
	}, {
		name: "a tool's settings among dotfiles",
		script: `ln -s "$P/npmrc" ~/.npmrc; mkdir -p ~/.npm/_cacache; $RUN sh -c 'echo "cafile=$1" >npmrc' _ ~/data/f; ` + next + `peek
			nsrun true 2>&1 | grep -c 'touch -h'; later; touch "$P/npmrc"; peek`,
		want: "hidden 1 data", outside: "data 0 data",
	}, {
		name: "a git directory in a kept home",
		script: `rm -rf .git; mkdir ~/kept; echo decoy >~/kept/login
			${RUN:+nsrun --keep-home ~/kept} sh -c 'echo "gitdir: $1" >.git; test -z "$NSRUN" && cd "$1" || cd; mkdir objects; touch HEAD; echo "$OLDPWD/.git" >gitdir' _ ~/kept
			nsrun probe read ~/kept/login`,
		want: "ENOENT", outside: "decoy",
	}, {
		name: "a submodule's git directory in a kept home",
		script: `rm -rf .git; mkdir ~/kept; echo decoy >~/kept/login
			${RUN:+nsrun --keep-home ~/kept} sh -c 'echo "gitdir: $1" >.git; test -z "$NSRUN" && cd "$1" || cd; mkdir objects; touch HEAD; git config -f config core.worktree "$OLDPWD"' _ ~/kept
			nsrun probe read ~/kept/login`,
		want: "ENOENT", outside: "decoy",
	}, {
		name: "borrowing the objects of a repository whose commit it knows",
		script: `id=$(git rev-parse HEAD); echo decoy >.git/objects/private; ` + next + `
			$RUN sh -c 'mkdir -p .git/objects/info; echo "$1/.git/objects" >.git/objects/info/alternates; echo "$2" >.git/packed-refs' _ "$P" $id
			nsrun probe read "$P/.git/objects/private"`,
		want: "ENOENT", outside: "decoy",
	}})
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
		{"link", `ln -s tracked link; nsrun --hide link ln -sfn . link; nsrun --hide link $CMD`, "the link $P/link changed", "lead to $P/tracked again"},
		{"a kept home that holds the record", `NSRUN_STATE_DIR=~/kept/state nsrun --keep-home ~/kept $CMD`, "state directory", "of its own"},
		{"nowhere to record", sub + `touch "$OUT/file"; NSRUN_STATE_DIR=$OUT/file/state nsrun --quiet $CMD`, "cannot write the record", "NSRUN_STATE_DIR"},
	})
}
