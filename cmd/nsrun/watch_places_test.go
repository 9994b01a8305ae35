//go:build linux

package main_test

import "testing"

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
		name:   "by a link that leads each reader elsewhere",
		script: linked + `mkdir sub; put .nsrun.toml 'hide = "link"'; $RUN ln -sfn /proc/self/cwd/key link; cd sub; nsrun cat ../key; echo $?`,
		want:   "125", outside: "decoy 0",
	}, {
		name: "a link in another project",
		script: `cd "$OUT"; git init -q a; echo decoy >key; ln -s ../key a/link; touch a/empty; cd "$P"; put .nsrun.toml "hide = '$OUT/a/link'"
			nsrun cat "$OUT/key"; (cd "$OUT/a"; $RUN ln -sfn empty link); nsrun cat "$OUT/key"; echo $?`,
		want: "125", outside: "decoy 0",
	}, {
		name:   "a nested project's pointer to its git directory",
		script: `mkdir sub; git init -q --separate-git-dir sub/.bare sub; (cd sub; nsrun touch .bare/x; echo $?); $RUN truncate -s 0 sub/.git; cd sub; nsrun touch .bare/x; echo $?`,
		want:   "1 125", outside: "1 0",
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
	const above = `nsrun touch ../y || echo $?; rm ../y && echo enlarged; `
	runWatchScenarios(t, []scenario{{
		name:   "by deleting its manifest",
		script: modules + `cd sub; $RUN rm go.mod; ` + above + `can --project .; trust; ` + above,
		want:   "125 writes enlarged", outside: "enlarged writes enlarged",
	}, {
		name:   "by planting a repository above it",
		script: modules + `(cd sub; can); $RUN git init -q; cd sub; ` + above,
		want:   "writes 125", outside: "writes enlarged",
	}, {
		name:   "by deleting a nested repository",
		script: `git init -q sub; $RUN rm -rf sub/.git; can; cd sub; ` + above,
		want:   "writes 125", outside: "writes enlarged",
	}, {
		name:   "by deleting its own, under --git-write",
		script: `git init -q sub; cd sub; ${RUN:+nsrun --git-write} rm -rf .git; ` + above,
		want:   "125", outside: "enlarged",
	}, {
		name:   "by a link for the user to cd through",
		script: `$RUN ln -s ~/data sub; cd sub; for flag in --quiet --project=.; do nsrun $flag cat f; echo $?; done; cd -P .; nsrun cat f`,
		want:   "125 125 data", outside: "data 0 data 0 data",
	}, {
		name:   "by a link to cd through that leads by /proc",
		script: `$RUN ln -s /proc/self/cwd/../../data sub; cd sub; nsrun cat f; echo $?`,
		want:   "125", outside: "data 0",
	}, {
		name:   "by a link to cd through that shifts a relative flag",
		script: `mkdir out; mv ~/data ../out; $RUN ln -s . sub; cd sub; nsrun --ro ../out cat ../out/f; echo $?`,
		want:   "125", outside: "data 0",
	}, {
		name:   "by moving the user's link to where the user will cd",
		script: `mkdir old; ln -s ~/data old/pkg; later; $RUN mv old sub; cd sub/pkg; nsrun cat f; echo $?`,
		want:   "125", outside: "data 0",
	}, {
		name:   "by a link for a program to change directory through",
		script: `mkdir sub; env -C sub nsrun echo ran; later; $RUN sh -c 'rmdir sub; ln -s "$1" sub' _ ~/data; env -C sub nsrun cat f; echo $?; env -u PWD nsrun echo ran`,
		want:   "ran 125 ran", outside: "ran data 0 ran",
	}, {
		name:   "by such a link in a nested project's place",
		script: `git init -q sub; (cd sub; can); later; $RUN sh -c 'rm -rf sub; ln -s "$1" sub' _ ~/data; env -u PWD -C sub nsrun cat f; echo $?`,
		want:   "writes 125", outside: "writes data 0",
	}, {
		name:   "by a marker that only seems to be there",
		script: `git init -q sub; nsrun sh -c 'rm -rf sub/.git; ln -s /proc/self/cwd/sub sub/.git'; cd sub; ` + above + `echo then; rm .git; ` + above,
		want:   "then enlarged",
	}, {
		name: "by deleting a repository that is newer than the run, and that another run has marked",
		script: `hold 'rm -rf sub/.git'; git init -q sub; mkfifo "$OUT/b"; nsrun sh -c 'touch up; read -r _' <>"$OUT/b" & second=$!
			until test -e up; do later; done; (cd sub; can); echo >"$OUT/b"; wait $second; release; cd sub; ` + above,
		want: "writes 125",
	}, {
		name:   "by moving a submodule away for a while",
		script: `git clone -q . sub; git add sub 2>/dev/null; $RUN mv sub .old; nsrun true; nsrun sh -c 'mv .old sub; rm -rf sub/.git'; cd sub; ` + above,
		want:   "125", outside: "enlarged",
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
		name: "a link on PATH to what was hidden, for a nested project",
		script: `echo decoy >.env; mkdir bin; git init -q sub; ${RUN:+nsrun --hide .env} ln -s ../.env bin/tool; cd sub; PATH=$P/bin:$PATH
			nsrun probe read "$P/.env"`,
		want: "ENOENT", outside: "decoy",
	}, {
		name: "the marker of an installation",
		script: `mkdir -p bin tools/bin; echo decoy | tee .env >tools/.env; later; $RUN mkdir conda-meta tools/conda-meta
			later; touch conda-meta/history; ` + next + `PATH=$P/bin:$P/tools/bin:$PATH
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
		name: "a tool's old settings, by moving their directory",
		script: `mkdir -p ~/.npm/_cacache old; echo "cafile=$HOME/data/f" >old/npmrc; ln -s "$P/new/npmrc" ~/.npmrc; later
			$RUN mv old new; ` + next + `peek`,
		want: "hidden", outside: "data",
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
		name: "borrowing objects for a worktree, under --git-write",
		script: `git clone -q . ../private; echo decoy >../private/.git/objects/private; git worktree add -q ../tree; cd ../tree
			${RUN:+nsrun --git-write} sh -c 'echo "$1/../private/.git/objects" >"$1/.git/objects/info/alternates"' _ "$P"
			nsrun probe read ../private/.git/objects/private`,
		want: "ENOENT", outside: "decoy",
	}, {
		name: "borrowing objects for a submodule, from a worktree under --git-write",
		script: `git clone -q . ../private; echo decoy >../private/.git/objects/private; git worktree add -q ../tree
			git -c protocol.file.allow=always submodule add -q ../private sub; cd ../tree
			${RUN:+nsrun --git-write} sh -c 'echo "$1/../private/.git/objects" >"$1/.git/modules/sub/objects/info/alternates"' _ "$P"
			cd "$P/sub"; nsrun probe read "$P/../private/.git/objects/private"`,
		want: "ENOENT", outside: "decoy",
	}, {
		name: "borrowing the objects of a repository whose commit it knows",
		script: `id=$(git rev-parse HEAD); echo decoy >.git/objects/private; ` + next + `
			$RUN sh -c 'mkdir -p .git/objects/info; echo "$1/.git/objects" >.git/objects/info/alternates; echo "$2" >.git/packed-refs' _ "$P" $id
			nsrun probe read "$P/.git/objects/private"`,
		want: "ENOENT", outside: "decoy",
	}})
}
