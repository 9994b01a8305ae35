//go:build linux

package main_test

import "testing"

func TestLimits(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "a time-out sends TERM to all", script: `nsrun --timeout 1s sh -c 'trap "echo term; exit 0" TERM; sleep 600 & wait'; echo $?`, want: "term 124"},
		{name: "and then KILL", script: `nsrun --timeout 1s sh -c 'trap "" TERM; echo deaf; sleep 600'; echo $?`, want: "deaf 124"},
		{name: "a command within its time is untouched", script: `nsrun --timeout 10m sh -c 'exit 3'; echo $?`, want: "3"},
		{
			name: "--max-procs stops forking", who: ordinaryCaller,
			script: `storm='for i in $(seq 60); do sleep 600 & echo $i >forked; done'
				nsrun sh -c "$storm"; cat forked; nsrun --max-procs 20 sh -c "$storm"; n=$(cat forked); test $n -ge 15 -a $n -le 20 && echo limited`,
			want: "60 limited",
		},
		{name: "the init's threads do not count", who: ordinaryCaller, script: `for i in $(seq 20); do nsrun --max-procs 1 echo ran; done | uniq -c`, want: "20 ran"},
		{
			name: "for root it holds or refuses",
			script: `echo 0 >forked; nsrun --max-procs 20 sh -c 'for i in $(seq 60); do sleep 600 & echo $i >forked; done'
				test $(cat forked) -le 20 && echo limited`,
			want: "limited",
		},
		{
			name: "--tmp-size bounds each directory",
			script: `fill='for d in /tmp /var/tmp /dev/shm ~; do head -c 3M /dev/zero >$d/f && echo fits || echo full; done'
				nsrun sh -c "$fill"; nsrun --tmp-size 2M sh -c "$fill"`,
			want: "fits fits fits fits full full full full",
		},
	})
}

func TestKeptHome(t *testing.T) {
	const keep = `nsrun --keep-home ~/kept/home `
	runScenarios(t, []scenario{
		{name: "it lasts", script: keep + `sh -c 'echo login >~/token'; ` + keep + `sh -c 'cat ~/token'; cat ~/kept/home/token; stat -c %a ~/kept/home`, want: "login login 700"},
		{
			name: "generated files follow the real ones until a run changes them",
			script: keep + `git config user.name; git config --global user.name New; ` + keep + `git config user.name
				` + keep + `git config --global user.name Own; git config --global user.name Newer; ` + keep + `git config user.name`,
			want: "Real New Own",
		},
		{
			name: "one with a ledger of version 1 opens whole",
			script: `mkdir -p ~/kept/home; cd ~/kept/home; echo login >token; printf old >.gitconfig; printf changed >.npmrc; ln -s /old link
				echo '{"version":1,"seeds":{".gitconfig":"file:cba06b5736faf67e54b07b561eae9439",".npmrc":"file:cba06b5736faf67e54b07b561eae9439","link":"link:6d69407ea481e45e054ea55374a52fdb"}}' >.nsrun-seeds.json
				cd "$P"; ` + keep + `sh -c 'cd; git config user.name; cat token .npmrc; test -L link || echo " gone"'`,
			want: "Real login changed gone",
		},
		{name: "a flag's link goes with the flag", script: `mkdir ~/data; ` + keep + `--ro ~/data sh -c 'test -L ~/data && echo linked'; ` + keep + `sh -c 'mkdir ~/data && echo free'`, want: "linked free"},
		{
			name: "links that a run plants widen nothing",
			script: `mkdir ~/.aws; echo decoy >~/.aws/key; cp ~/.gitconfig ~/before; mkdir -p ~/.config/git; echo '[user]' >~/.config/git/config
				` + keep + `sh -c 'cd; rm -rf .config .gitconfig .nsrun-seeds.json; ln -s $1/.aws .config; ln -s $1/.gitconfig .gitconfig; ln -s $1/.aws/key .nsrun-seeds.json' _ ~
				` + keep + `sh -c 'probe read ~/.config/key'; ls ~/.aws; cat ~/.aws/key; cmp ~/before ~/.gitconfig; ` + keep + `--ro ~/kept/home/.config true; echo $?`,
			want: "ENOENT key decoy 125",
		},
		{
			name:   "and so do the directories made for it",
			script: `mkdir ~/.aws; echo shown >~/.aws/config; ` + keep + `--ro ~/.aws/config true; ` + keep + `--ro ~/.aws sh -c 'cat ~/.aws/config'`,
			want:   "shown",
		},
		{name: "only this run's writes are reported", script: keep + `sh -c 'touch ~/old'; ` + keep + `--fail-on-leak true; echo $?; ` + keep + `--fail-on-leak sh -c 'echo >>~/old'; echo $?`, want: "0 123"},
	})
}

func TestSetupAndExtraToolchains(t *testing.T) {
	const config = `mkdir -p ~/.config/nsrun; cat >~/.config/nsrun/config.toml <<'END'` + "\n"
	runScenarios(t, []scenario{{
		name:   "setup seeds the home, apart from the command's streams and leaks",
		script: config + "setup = ['echo seed >~/f; echo noise; cat', 'sleep 600 &']\nEND\n" + `echo input | nsrun --fail-on-leak sh -c 'cat ~/f -'; echo $?; probe read ~/f`,
		want:   "seed input 0 ENOENT",
	}, {
		name:   "a failed setup stops the run",
		script: config + "setup = ['exit 3']\nEND\n" + `nsrun echo ran; echo $?`,
		want:   "125",
	}, {
		name: "an extra toolchain is carried with its cache",
		script: config + "[[toolchain]]\nname = 'zig'\nroot = 'ZIG_HOME'\ndefault = '~/.zig'\ncarry = ['$ZIG_HOME']\ncaches = ['$ZIG_HOME/cache']\nsecrets = ['$ZIG_HOME/token']\nEND\n" +
			`mkdir -p ~/.zig/cache; echo lib >~/.zig/lib; echo decoy >~/.zig/token
			nsrun sh -c 'echo $ZIG_HOME; cat ~/.zig/lib ~/.zig/token; echo warm >~/.zig/cache/f'; nsrun cat ~/.zig/cache/f; ls ~/.zig/cache`,
		want: "$HOME/.zig lib warm",
	}, {
		name:   "nsrun's own settings stay read-only under --rw",
		script: config + "END\n" + `nsrun --rw ~/.config probe write ~/.config/other ~/.config/nsrun/config.toml`,
		want:   "written EROFS",
	}})
}

func TestLimitRefusals(t *testing.T) {
	runRefusals(t, []refusal{
		{"a duration", `nsrun --timeout soon $CMD`, "not a duration", "90s"},
		{"a count", `nsrun --max-procs -1 $CMD`, "not a number", "500"},
		{"a size", `nsrun --tmp-size 1X $CMD`, "not a size", "512M"},
		{"a size without its unit", `nsrun --tmp-size 512 $CMD`, "512 bytes", "1M"},
		{"keeping the real home", `nsrun --keep-home ~ $CMD`, "real home", "directory of its own"},
		{"keeping the project", `nsrun --keep-home . $CMD`, "holds the project", "directory of its own"},
		{"a report in no directory", `nsrun --report-json absent/r.json $CMD`, "no such file", "directory that exists"},
		{"a report through a planted link", `ln -s ~ out; nsrun --report-json out/r.json $CMD`, "link", "directory"},
	})
}
