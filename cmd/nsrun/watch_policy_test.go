//go:build linux

package main_test

import "testing"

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
			script: `strict sub; $RUN ` + change + `; can; cd sub; can; trust; cd -P .; can`,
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
		script: `strict sub; can --project sub; $RUN sh -c 'mv sub .old; for i in $(seq 50); do d=$(printf %0200d $i); mkdir $d; touch $d/.nsrun.toml; done'
			nsrun true; nsrun true; nsrun sh -c 'rm .old/.nsrun.toml; mv .old sub'; cd sub; can`,
		want: "cannot 125", outside: "cannot writes",
	}, {
		name: "by moving it away until another project's run prunes the record",
		script: `strict sub; can --project sub; $RUN mv sub .old; mkdir ../next; (cd ../next; for i in $(seq 50); do strict $(printf %0200d $i); done; nsrun true)
			nsrun sh -c 'rm .old/.nsrun.toml; mv .old sub'; cd sub; can`,
		want: "cannot 125", outside: "cannot writes",
	}, {
		name: "through a hard link, and then have nsrun killed",
		script: `mkdir sub; put sub/.nsrun.toml 'hide = "../tracked"'; nsrun ln sub/.nsrun.toml other; cd sub
			hold ': >../other; touch done; sleep 60'; echo >"$OUT/go"; until test -e done; do later; done; kill -9 $held; wait; can`,
		want: "125",
	}, {
		name: "unseen, beside a request for approval",
		script: `ln -s "$P/config.toml" $mine; nsrun --no-config sh -c 'echo "ro = \"~/data\"" >config.toml'; mkdir ../next; cd ../next; put .nsrun.toml 'env = "A"'
			nsrun true 2>&1 | grep -c -e 'config.toml appeared' -e "ro = .$HOME/data"; nsrun config trust | grep -c "ro = .$HOME/data"`,
		want: "2 1",
	}, {
		name:   "by a link out from beneath it, for the user to cd through",
		script: `strict sub; mkdir other; $RUN ln -s ../other sub/pkg; cd sub/pkg; can`,
		want:   "125", outside: "writes",
	}, {
		name:   "by moving it to where its paths miss",
		script: `mkdir sub; put sub/.nsrun.toml 'hide = "../tracked"'; $RUN sh -c 'mkdir a; mv sub a/b; ln -s a/b sub'; cd sub; nsrun cat "$P/tracked"; echo $?`,
		want:   "125", outside: "keep 0",
	}, {
		name:   "by a link in the place that --project names",
		script: `strict sub; can --project sub; later; $RUN sh -c 'mv sub old; ln -s . sub'; can --project sub`,
		want:   "cannot 125", outside: "cannot writes",
	}, {
		name: "and slip a profile in, unseen",
		script: `strict sub; nsrun sh -c 'printf "[profile.ci]\nro = \"~/data\"" >>sub/.nsrun.toml'; cd sub
			nsrun true 2>&1 | grep -c "profile .ci., ro"; nsrun config show | grep -c 'stopped: .* changed'`,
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
