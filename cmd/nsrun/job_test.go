//go:build linux

package main_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/hack/testkit"
)

// eachGroup runs a test of a command that does not lead its job. With "sh" as its last word
// it gets the terminal on demand, as every such command does on a kernel without Landlock's scopes.
func eachGroup(t *testing.T, test func(t *testing.T, w *testkit.World, run, last string)) {
	t.Helper()
	eachEnding(t, map[string]string{"usual": "", "on demand": " sh"}, test)
}

func TestOverlappingRunsLeaveTheTerminalAlone(t *testing.T) {
	eachGroup(t, func(t *testing.T, w *testkit.World, run, last string) {
		w.Must("mkfifo a b")
		w.Write("job", "#!/bin/sh\necho \"$1 runs\"; read -r _ <\"$1\"\n")
		w.Write("both", "#!/bin/sh\nexec 3<&0\n"+run+" ./job a"+last+" <&3 & a=$!\n"+
			"read -r _; "+run+" ./job b"+last+" <&3 &\n"+
			"read -r _; printf 'one\\ntwo\\n'; echo >a; wait $a; echo >b; wait; echo ended; read -r _\n")
		d := startOnTerminal(t, w, "./both")
		before := d.modes()
		for _, text := range []string{"a runs", "b runs"} {
			d.expect(text)
			d.send("\n")
		}
		d.expect("one\r\ntwo\r\n")
		d.expect("ended")
		if after := d.modes(); *after != *before {
			t.Errorf("the terminal's modes went from %+v to %+v", before, after)
		}
	})
}

func TestHandledCtrlCReachesTheWholeJob(t *testing.T) {
	eachGroup(t, func(t *testing.T, w *testkit.World, run, last string) {
		w.Write("job", "#!/bin/sh\ntrap 'kill $!; exit 7' INT; sleep 100 & echo ready; wait\n")
		d := startOnTerminal(t, w, "sh", "-c", `trap 'seen=yes' INT; `+run+" ./job"+last+`; echo "status $?, seen $seen."`)
		d.expect("ready")
		d.send(ctrlC)
		d.expect("status 7, seen yes.")
	})
}

func TestCommandInAScriptReadsStopsAndIsInterrupted(t *testing.T) {
	eachGroup(t, func(t *testing.T, w *testkit.World, run, last string) {
		w.Write("job", "#!/bin/sh\necho ready; read -r _ <gate; while read -r line; do echo \"got $line\"; done\n")
		w.Write("caller", "#!/bin/bash\n"+run+" $P/job"+last+"; echo carried on\n")
		w.Must("mkfifo gate")
		d := startPrompt(t, w)
		d.send("./caller $P/job\n")
		d.expect("ready")
		suspendJob(d, w) // before it has used the terminal
		resumeJob(d)
		w.Must("echo >gate")
		d.send("one\n")
		d.expect("got one")
		suspendJob(d, w)
		resumeJob(d)
		d.send("two\n")
		d.expect("got two")
		d.send(ctrlC)
		d.expectStatus(130)
	})
}

func TestTwoRunsReadInTurn(t *testing.T) {
	eachGroup(t, func(t *testing.T, w *testkit.World, run, last string) {
		w.Write("job", "#!/bin/sh\necho ready; exec head -n 1 >>lines\n")
		job := run + " ./job" + last + " <&3 & "
		d := startOnTerminal(t, w, "sh", "-c", "exec 3<&0; "+job+job+`wait; read -r line; echo "got $(sort lines | xargs) and $line."`)
		d.expect("ready")
		d.expect("ready")
		d.send("a\nb\nc\n")
		d.expect("got a b and c.")
	})
}

func TestTypingAheadReachesItsReader(t *testing.T) {
	withAndWithout(t, func(t *testing.T, w *testkit.World, run string) {
		w.Must("mkfifo gate")
		d := startPrompt(t, w)
		d.send(run + " sh -c 'echo re\"\"ady; read -r _ <gate'\n")
		d.expect("ready")
		d.send("echo ty''ped\n")
		d.expect("ty''ped")
		w.Must("echo >gate")
		d.expect("typed")

		d.send("read -r _ <gate; " + run + " wc -c; echo en''ded\nab\n" + ctrlD)
		d.expect("ab\r\n")
		w.Must("echo >gate")
		d.expect("3\r\nended")
	})
}

func TestTerminalComesBackFromACommandThatIsKilledOrMissing(t *testing.T) {
	t.Parallel()
	w := testkit.NewWorld(t)
	w.Setenv("PS1", outerPrompt)
	w.Write("no-interpreter", "#!/no/such/shell\n")
	d := startOnTerminal(t, w, "dash", "-i")
	d.expect(outerPrompt)
	before := d.modes()
	d.send("nsrun sh -c 'stty raw -echo; kill -KILL $$'\n")
	d.expectStatus(137)
	d.send("nsrun ./no-interpreter\n")
	d.expectStatus(127)
	if after := d.modes(); *after != *before {
		t.Errorf("the terminal's modes went from %+v to %+v", before, after)
	}
}

func TestStoppingAJobWithoutATerminal(t *testing.T) {
	testkit.NeedTool(t, "python3")
	withAndWithout(t, func(t *testing.T, w *testkit.World, run string) {
		w.Write("job", "#!/bin/sh\necho ready; read -r _ <gate; exit 6\n")
		w.Must("mkfifo gate")
		w.Write("pause.py", `import os, signal, subprocess, sys
job = subprocess.Popen(sys.argv[1:], preexec_fn=os.setpgrp)
for sig in signal.SIGTSTP, signal.SIGCONT:
    input()
    os.killpg(job.pid, sig)
with open("gate", "w") as gate: print(file=gate)
sys.exit(job.wait())`)
		p := startOnPipes(t, w, "python3", "pause.py", run, w.Project+"/job")
		p.expect("ready")
		p.send("\n")
		p.until("the job stops", func() bool { return jobIsStopped(t, w) })
		p.send("\n")
		p.expectExit(6)
	})
}

// The command stops first, and the SIGCONT may come before nsrun has followed it.
func TestContinuingAJobAsSoonAsItStops(t *testing.T) {
	testkit.NeedTool(t, "python3")
	testkit.NeedTool(t, "pgrep")
	withAndWithout(t, func(t *testing.T, w *testkit.World, run string) {
		w.Write("job", "#!/bin/sh\nwhile read -r line; do echo $line; done\n")
		w.Write("pause.py", `import os, signal, subprocess, sys
job = subprocess.Popen([sys.argv[1], sys.argv[2]], stdin=-1, stdout=-1, bufsize=0, preexec_fn=os.setpgrp)
def answers():
    job.stdin.write(b"x\n")
    assert job.stdout.read(2) == b"x\n"
answers()
command = int(subprocess.check_output(["pgrep", "-xf", "/bin/sh " + sys.argv[2]]))
for _ in range(300):
    os.killpg(job.pid, signal.SIGTSTP)
    while ") T " not in open(f"/proc/{command}/stat").read(): pass
    os.killpg(job.pid, signal.SIGCONT)
    answers()
job.stdin.close()
sys.exit(job.wait())`)
		startOnPipes(t, w, "python3", "pause.py", run, w.Project+"/job").expectExit(0)
	})
}

// The kernel does not stop a group that no shell could continue.
func TestStoppingAnOrphanedJobHasNoEffect(t *testing.T) {
	withAndWithout(t, func(t *testing.T, w *testkit.World, run string) {
		// In the second, the signal could stop only a child of the command.
		for _, script := range []string{"echo ready; sleep 1; exit 6", `trap : TSTP; sh -c "echo ready; sleep 1"; exit 6`} {
			p := startOnPipes(t, w, run, "sh", "-c", script)
			p.expect("ready")
			p.kill(-p.cmd.Process.Pid, unix.SIGTSTP)
			p.expectExit(6)
		}
	})
}

func TestUsageReachesTheCaller(t *testing.T) {
	testkit.NeedTool(t, "python3")
	withAndWithout(t, func(t *testing.T, w *testkit.World, run string) {
		w.Write("measure.py", `import resource, subprocess, sys
subprocess.run([sys.argv[1], "python3", "-c", sys.argv[2]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("cpu" * (used.ru_utime + used.ru_stime > 0.4), "memory" * (used.ru_maxrss > 80 << 10))`)
		for want, work := range map[string]string{"cpu": "import time\nwhile time.process_time() < 0.5: pass", "memory": "bytearray(b'x') * (100 << 20)"} {
			if got := w.Must(`python3 measure.py "$@"`, run, work); !strings.Contains(got, want) {
				t.Errorf("the caller saw %q, and no %s", got, want)
			}
		}
	})
}
