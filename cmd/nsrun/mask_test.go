//go:build linux

package main_test

import "testing"

// The kernel drops a mount whose file is replaced from another mount namespace.
func TestMasksLast(t *testing.T) {
	// The listing makes an overlay look up whatever the host has renamed.
	const look = `ls -lR . >/dev/null; soon "! grep -qs decoy a/conf/key"; grep -s decoy a/conf/key; cat tracked`
	var scenarios []scenario
	for name, change := range map[string]string{
		"renaming over it":            `echo decoy >new; mv new a/conf/key`,
		"deleting and writing it":     `rm a/conf/key; echo decoy >a/conf/key`,
		"moving it to a backup":       `mv a/conf/key "$OUT"; echo decoy >a/conf/key`,
		"a link in its place":         `echo decoy >other; ln -sf ../../other a/conf/key`,
		"deleting its directory":      `rm -r a; mkdir -p a/conf; echo decoy >a/conf/key`,
		"moving its directory away":   `mv a/conf a/old; mkdir a/conf; echo decoy >a/conf/key`,
		"moving a directory in":       `mkdir -p b/conf; echo decoy >b/conf/key; mv a old; mv b a`,
		"a link for its directory":    `mkdir b; echo decoy >b/key; rm -r a/conf; ln -s ../b a/conf`,
		"switching branches and back": `git add a; git commit -qm key; git checkout -q HEAD~; git checkout -q main`,
		"saving it many times":        `for i in $(seq 200); do echo decoy >new; mv new a/conf/key; done`,
	} {
		for _, flags := range []string{
			"--hide a/conf/key", "--hide a/conf", "--hide a/conf/key --project-mode ro",
			"--hide a/conf/key --project-mode cow", "--hide a/conf --project-mode cow",
		} {
			scenarios = append(scenarios, scenario{
				name:   name + ", " + flags,
				script: `mkdir -p a/conf; echo decoy >a/conf/key; hold '` + look + `' ` + flags + `; ` + change + `; release`,
				want:   "keep", outside: "decoy keep",
			})
		}
	}
	runLockScenarios(t, append(scenarios, []scenario{{
		name: "outside any project",
		script: `echo decoy >"$OUT/key"; hold "soon '! grep -q decoy $OUT/key'; cat $OUT/key; echo ran" --project-mode none --hide "$OUT/key"
			sed -i s/x/x/ "$OUT/key"; release`,
		want: "ran", outside: "decoy ran",
	}, {
		name: "the news of it is lost in a full queue",
		// The init is stopped while the host works.
		script: `echo decoy >key; hold 'soon "! grep -q decoy key"; cat key; echo ran' --hide key
			init=$(pgrep -xf nsrun-init -P "$(echo $held $(pgrep -P $held) | tr ' ' ,)" || true); test -z "$init" || kill -STOP $init
			python3 -c 'import os,sys; [os.link("tracked", str(i)) for i in range(int(sys.argv[1]))]' $(cat /proc/sys/fs/inotify/max_queued_events)
			sed -i s/x/x/ key; test -z "$init" || kill -CONT $init; release`,
		want: "ran", outside: "decoy ran", tools: "python3 pgrep",
	}, {
		name: "a hidden link is pointed elsewhere",
		script: `echo decoy | tee one >two; ln -s one link; hold 'soon "! grep -q decoy link"; cat link; echo ran' --hide link
			ln -sfn two link; release`,
		want: "ran", outside: "decoy ran",
	}, {
		name: "credentials and generated settings",
		script: `mkdir -p ~/.cargo/bin; c=~/.cargo; put $c/credentials.toml 'token = "decoy"'; put $c/config.toml '[registry]' 'token = "decoy"' '[build]' 'jobs = 3'
			hold "soon '! grep -q decoy $c/*.toml'; cat $c/*.toml | grep -o -e decoy -e jobs" --ro $c
			sed -i s/x/x/ $c/*.toml; release`,
		want: "jobs", outside: "decoy jobs decoy",
	}, {
		name: "--ro, --tmpfs and --cow",
		script: `mkdir r t c; hold 'soon "! test -w r && ! test -w c && ! test -e t/f"; probe write r/f t/f c/f' --ro r --tmpfs t --cow c
			rmdir r t c; mkdir r t c; echo real | tee r/f t/f >c/f; release; cat r/f t/f c/f`,
		want: "EROFS written EROFS real real real", outside: "written written written damaged damaged damaged",
	}, {
		name:   "a directory above a mask keeps its mode and files in a copy",
		script: `mkdir -m 750 a; echo decoy >a/key; echo data >a/f; nsrun --project-mode cow --hide a/key sh -c 'stat -c %a a; cat a/*; touch a/new'; nsrun changes apply >/dev/null; stat -c %a a; cat a/key; ls a`,
		want:   "750 data 750 decoy f key new",
	}, {
		name: "without inotify the run goes on, with a notice", tools: "unshare",
		// The limit is that of the new user namespace alone.
		script: `echo decoy >key; for limit in instances watches; do
			unshare -Ur sh -c "echo 0 >/proc/sys/user/max_inotify_$limit && nsrun --hide key sh -c 'cat key; echo ran'" 2>&1 | grep -o -e decoy -e ^ran -e 'may not come back' | sort; done`,
		want: "may not come back ran may not come back ran",
	}}...))
}

func TestHidePatterns(t *testing.T) {
	const files = `mkdir -p api/deep node_modules/m; for f in .env .env.local api/.env api/deep/.env.x api/key.pem node_modules/m/.env; do echo $f >$f; done
		left() { nsrun "$@" sh -c 'cat .env* api/.env api/deep/.env.x api/key.pem node_modules/m/.env; echo ran'; }; `
	runLockScenarios(t, withPrelude(files, []scenario{{
		name:   "match at any depth, but not in node_modules",
		script: `left; left --hide '**/.env*'`,
		want:   ".env .env.local api/.env api/deep/.env.x api/key.pem node_modules/m/.env ran api/key.pem node_modules/m/.env ran",
	}, {
		name:   "unless they name it",
		script: `left --hide '**/node_modules/*/.env' --hide 'api/**' --hide "$P/.env*"`,
		want:   "ran",
	}, {
		name:   "have alternatives, and one star stays in its directory",
		script: `left --hide '*/{.env,*.pem}' --hide '.en?'`,
		want:   ".env.local api/deep/.env.x node_modules/m/.env ran",
	}, {
		name:   "work in the home",
		script: `mkdir ~/.ssh; echo decoy >~/.ssh/id; nsrun --ro ~ cat ~/.ssh/id; nsrun --ro ~ --hide '~/.ss*' cat ~/.ssh/id tracked`,
		want:   "decoy keep",
	}, {
		name:   "need not match",
		script: `nsrun --hide '**/absent*' --hide 'absent/*' echo ran 2>&1`,
		want:   "ran",
	}, {
		name:   "are literal where the path exists",
		script: `mkdir '[id]'; echo decoy | tee '[id]/f' >'a*'; echo seen | tee i >ab; nsrun --hide '[id]/*' --hide 'a*' cat '[id]/f' 'a*' i ab`,
		want:   "seen seen",
	}, {
		name:   "reach odd names",
		script: `d=$(printf 'a\nb\377'); mkdir "$d"; echo decoy >"$d/.env"; set -f; ${RUN:+nsrun --hide **/.env} cat "$d/.env" tracked`,
		want:   "keep", outside: "decoy keep",
	}, {
		name:   "survive links that lead nowhere, in circles or to the system",
		script: `ln -s absent .env.a; ln -s . loop; ln -s / .env.b; ln -s /dev/null .env.c; ln -s . .env.d; nsrun --hide '**/.env*' cat .env tracked`,
		want:   "keep",
	}, {
		name: "are not escaped by closing a directory", who: ordinaryCaller,
		script: `chmod 0 api; set -f; ${RUN:+nsrun --hide **/.env} sh -c 'chmod 700 api; cat api/.env tracked'`,
		want:   "keep", outside: "api/.env keep",
	}}))
}

func TestHidePatternRefusals(t *testing.T) {
	runRefusals(t, []refusal{
		{"a long walk", `mkdir big; cd big; seq 100001 | xargs touch; cd ..; nsrun --hide '**/.env' $CMD`, "more than 100000", "further down"},
		{"endless alternatives", `nsrun --hide "$(printf '{a,b}%.0s' $(seq 40))" $CMD`, "more than 100000", "further down"},
		{"bad syntax", `nsrun --hide '**/[a' $CMD`, "syntax error", "close each"},
	})
}
