//go:build linux

package main_test

import "testing"

func TestHostIsReadOnly(t *testing.T) {
	runScenarios(t, []scenario{{
		name:   "a delete from the top spares every disk",
		mounts: `mkdir "$OUT/disk"; mount -n -t tmpfs x "$OUT/disk"`,
		script: `echo keep >"$OUT/f"; echo keep >"$OUT/disk/f"
			$RUN sh -c 'rm -rf "${1:?}/$UNSET"*; echo ran' _ "$OUT"
			probe read "$OUT/f" "$OUT/disk/f"`,
		want:    "ran keep keep",
		outside: "ran ENOENT ENOENT",
	}, {
		name:   "a disk mounted during the run does not arrive",
		who:    rootCaller,
		mounts: `mkdir "$OUT/s"; mount -n -t tmpfs x "$OUT/s"; mount -n --make-shared "$OUT/s"; mkdir "$OUT/s/late"`,
		script: `mkfifo go
			$RUN sh -c 'echo ready; read x; probe write "$1/f"' _ "$OUT/s/late" <go |
				{ exec 3>go; read x; mount -n -t tmpfs y "$OUT/s/late"; echo >&3; cat; }
			probe read "$OUT/s/late/f"`,
		want:    "EROFS ENOENT",
		outside: "written damaged",
	}, {
		name:   "locked mount flags are kept",
		mounts: `mount -n -t tmpfs -o nosuid,nodev,noexec,noatime x "$OUT"`,
		script: `cp /bin/true "$OUT/true"
			$RUN sh -c 'probe write "$1/f"; "$1/true"; echo $?' _ "$OUT"`,
		want:    "EROFS 126",
		outside: "written 126",
	}, {
		name:   "a project on a mount with locked flags is writable",
		mounts: `mount -n -t tmpfs -o nosuid,nodev,noexec,noatime x "$OUT"`,
		script: `git init -q "$OUT/p"; cd "$OUT/p"; $RUN probe write f`,
		want:   "written",
	}, {
		name:    "a mount that no path reaches does not stop the start",
		mounts:  `mkdir -p "$OUT/a/b c"; mount -n -t tmpfs x "$OUT/a/b c"; mount -n -t tmpfs y "$OUT/a"`,
		script:  `$RUN probe write "$OUT/a/f"`,
		want:    "EROFS",
		outside: "written",
	}, {
		name:    "device nodes outside /dev do not open",
		mounts:  `touch "$OUT/device"; mount -n --bind /dev/null "$OUT/device"`,
		script:  `$RUN probe write "$OUT/device"`,
		want:    "EACCES",
		outside: "written",
	}, {
		name: "the command cannot undo the mounts",
		script: `echo decoy >~/f
			nsrun sh -c 'probe unmount "$1"; probe remount-rw "$2"; probe read "$1/f"' _ "$HOME" "$(stat -c %m "$OUT")"`,
		want: "EPERM EPERM ENOENT",
	}, {
		name: "nor can a user namespace of its own",
		who:  ordinaryCaller,
		script: `echo decoy >~/f
			nsrun probe userns sh -c 'id -u; probe unmount "$1"; probe unmount .git; probe remount-rw "$PWD/.git"
				probe remount-rw /; probe read "$1/f"; probe write "$2/f" .git/f' _ "$HOME" "$OUT"`,
		want: "0 EINVAL EINVAL EPERM EPERM ENOENT EROFS EROFS",
	}, {
		name: "though the same calls undo mounts that are not locked",
		who:  rootCaller,
		script: `echo decoy >~/f; cd /; mount -n -t tmpfs -o ro x ~; mount -n --bind -o ro "$OUT" "$OUT"
			probe unmount ~; probe remount-rw "$OUT"; probe read ~/f; probe write "$OUT/f"`,
		want: "decoy written",
	}})
}

func TestScratchSpace(t *testing.T) {
	runScenarios(t, []scenario{{
		name:   "is private",
		mounts: decoyScratch,
		script: `for d in /tmp /var/tmp /dev/shm /run; do echo host >$d/f; done
			$RUN probe read /tmp/f /var/tmp/f /dev/shm/f /run/f
			$RUN probe write /tmp/f /var/tmp/f /dev/shm/f
			cat /tmp/f /var/tmp/f /dev/shm/f`,
		want:    "ENOENT ENOENT ENOENT ENOENT written written written host host host",
		outside: "host host host host written written written damaged damaged damaged",
	}, {
		name: "has the usual modes",
		script: `for dir in /tmp /var/tmp /dev/shm; do want 'mode 1777' nsrun stat -c 'mode %a' $dir; done
			want 'mode 700' nsrun sh -c 'stat -c "mode %a" "$XDG_RUNTIME_DIR"'
			want written nsrun sh -c 'probe write "$XDG_RUNTIME_DIR/f"'`,
	}, {
		name: "runs programs and is as large as any tmpfs",
		script: `nsrun sh -c 'for d in /tmp /var/tmp ~; do
				cp /bin/echo $d/e && $d/e ran; test "$(stat -fc %b $d)" -ge "$1" && echo large
			done' _ "$(stat -fc %b "$OUT")"`,
		want: "ran large ran large ran large",
	}, {
		name: "has paths short enough for sockets",
		script: `export TMPDIR=$OUT/$(printf %0120d 0); mkdir "$TMPDIR"
			$RUN sh -c 'probe listen unix "$(mktemp -d)/s" echo bound'`,
		want:    "bound",
		outside: "EINVAL",
	}, {
		name: "replaces the caller's temporary directories",
		script: `TMPDIR=/absent TMP=/absent TEMP=/absent GOTMPDIR=/absent \
				$RUN sh -c 'echo "$TMPDIR" "${TMP:-/tmp}" "${TEMP:-/tmp}" "${GOTMPDIR:-/tmp}"'`,
		want:    "/tmp /tmp /tmp /tmp",
		outside: "/absent /absent /absent /absent",
	}, {
		name:   "does not cover a project or a tool in it",
		mounts: decoyScratch,
		script: `mkdir /tmp/p /var/tmp/bin; cp /bin/cat /var/tmp/bin/tool; cd /tmp/p; echo here >f
			PATH=/var/tmp/bin:$PATH $RUN sh -c 'pwd; tool f; probe write g'; cat g`,
		want: "/tmp/p here written damaged",
	}, {
		name:   "is not shared by two runs with the same names and port",
		mounts: decoyScratch,
		script: `claim='for d in ~ /tmp /var/tmp /dev/shm; do mkdir $d/lock && echo mine || echo taken; done'
			mkfifo go
			$RUN probe listen tcp 127.0.0.1:0 sh -c "($claim) >first"'; echo $DECOY; read x' <go | {
				exec 3>go; read address; cat first
				$RUN sh -c "$claim"'; probe listen tcp "$1" echo bound' _ "$address"
			}`,
		want:    "mine mine mine mine mine mine mine mine bound",
		outside: "mine mine mine mine taken taken taken taken EADDRINUSE",
	}})
}

func TestOrdinaryWork(t *testing.T) {
	runScenarios(t, []scenario{{
		name:   "a successful run prints nothing of its own",
		script: `$RUN sh -c 'echo out; echo err >&2' 2>&1`,
		want:   "out err",
	}, {
		name: "ids, umask and limits are the caller's",
		script: `facts='id -u; id -g; umask; ulimit -Sn; ulimit -Hn; ulimit -Ss; cat /proc/self/timerslack_ns'; umask 027; ulimit -Sn 333
			sh -c "$facts" >want; $RUN sh -c "$facts" >got; diff want got && wc -l <got`,
		want: "7",
	}, {
		name: "an ordinary user gains no privilege",
		who:  ordinaryCaller,
		script: `for set in Inh Prm Eff Amb; do want "Cap$set: 0000000000000000" nsrun grep ^Cap$set /proc/self/status; done
			want 'NoNewPrivs: 1' nsrun grep ^NoNewPrivs /proc/self/status`,
	}, {
		name:   "the common devices work",
		script: `$RUN sh -c 'echo x >/dev/null && for d in zero random urandom; do head -c3 /dev/$d | wc -c; done; probe write /dev/full'`,
		want:   "3 3 3 ENOSPC",
	}, {
		name:   "pseudo-terminals open",
		script: `$RUN probe openpty`,
		want:   "typed",
	}, {
		name:   "process substitution works on both sides",
		tools:  "bash",
		script: `$RUN bash -c 'cat <(echo inner)'; bash -c '$RUN cat <(echo outer)'`,
		want:   "inner outer",
	}, {
		name: "a resolv.conf that links into /run is readable, and its neighbours are not",
		mounts: decoyScratch + decoyEtc + `mkdir /run/resolve; echo 'search decoy.invalid' >/run/resolve/real; echo decoy >/run/resolve/other
			ln -s real /run/resolve/stub; ln -s ../run/resolve/stub /etc/resolv.conf`,
		script:  `${RUN:+$RUN --net host} probe read /etc/resolv.conf /run/resolve/other`,
		want:    "search decoy.invalid ENOENT",
		outside: "search decoy.invalid decoy",
	}, {
		name:  "ssh accepts the system's configuration",
		tools: "ssh",
		mounts: decoyEtc + `mkdir -p /etc/ssh/ssh_config.d; echo 'Port 22' >/etc/ssh/ssh_config.d/a.conf
			echo 'Include /etc/ssh/ssh_config.d/*.conf' >/etc/ssh/ssh_config`,
		script: `$RUN ssh -G example.invalid | grep '^hostname '`,
		want:   "hostname example.invalid",
	}})
}
