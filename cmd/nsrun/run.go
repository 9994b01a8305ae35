package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/nsrun/nsrun/cmd/nsrun/internal/files"
	"github.com/nsrun/nsrun/cmd/nsrun/internal/option"
	"github.com/nsrun/nsrun/cmd/nsrun/internal/render"
	"github.com/nsrun/nsrun/nsrun"
)

// run is the main job: it runs the command in the foreground.
func run(in *invocation, settings option.Settings, args []string) error {
	if len(args) == 0 && settings.Policy.Agent == "" {
		return &option.Error{Cause: "no command given", Hint: "try nsrun go test ./... or nsrun help"}
	}
	r, err := start(in, settings, args, os.Stdout)
	if err != nil {
		return err
	}
	files.DropCopies(r.cmd.Files, settings.Quiet && !r.cmd.Survey && len(settings.Policy.Setup) == 0 && !r.copiesOut)
	if r.brokered {
		slowMonitor()
	}
	return r.conclude(r.cmd.Wait())
}

// A running command has what is to be said of it afterwards, and where.
type running struct {
	cmd       *nsrun.Cmd
	settings  option.Settings
	began     time.Time
	copiesOut bool
	brokered  bool
	file      *files.Report // for --report-json
	summary   *os.File      // GitHub Actions' for this step
}

func start(in *invocation, settings option.Settings, args []string, stdout *os.File) (r *running, err error) {
	cmd := &nsrun.Cmd{Args: args, Policy: settings.Policy, Stdin: os.Stdin, Stdout: stdout, Stderr: os.Stderr, Foreground: true, Trace: settings.Trace}
	cmd.InPlace, cmd.Handover, cmd.Join = true, settings.Handover, settings.Join
	cmd.Survey = settings.Report || settings.ReportJSON != "" || settings.Gated() || settings.Trace
	if cmd.Files, err = files.Inherited(settings.KeepFDs); err != nil {
		return nil, err
	}
	in.files = append(in.files, cmd.Files)
	r = &running{cmd: cmd, settings: settings}
	cmd.Planned = r.openOutputs
	if !settings.Quiet {
		cmd.Notify = func(n nsrun.Notice) { render.Notice(os.Stderr, n.Text, n.Hint) }
	}
	err = cmd.Start()
	r.began = time.Now()
	return r, err
}

// openOutputs comes before the command can put a link in the place of one.
func (r *running) openOutputs(plan *nsrun.Plan) error {
	if n := plan.Fallback; n != nil && r.settings.Quiet {
		render.Notice(os.Stderr, n.Text, n.Hint)
	}
	r.copiesOut, r.brokered = len(plan.Outputs) > 0, plan.Isolation == nsrun.IsolationLandlock
	if name := os.Getenv("GITHUB_STEP_SUMMARY"); name != "" && r.cmd.Survey {
		// The plan has it unless a run could have made a link on the way. The report
		// goes to standard error in any case.
		if real, _ := nsrun.Resolve(name); slices.Contains(plan.Outputs, real) {
			r.summary, _ = os.OpenFile(real, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		}
	}
	if r.settings.ReportJSON == "" {
		return nil
	}
	r.file = &files.Report{Name: r.settings.ReportJSON}
	return r.file.Open(plan)
}

// conclude says what there is to say after a run, and returns its outcome.
func (r *running) conclude(outcome error) error {
	exit, failed := errors.AsType[*nsrun.ExitError](outcome)
	if outcome != nil && !failed {
		return outcome
	} else if !failed {
		exit = &nsrun.ExitError{}
	}
	settings, report := r.settings, r.cmd.Report()
	if settings.Quiet {
		for _, text := range report.NotCopied {
			render.Notice(os.Stderr, text, "")
		}
	}
	if exit.TimedOut && !settings.Quiet {
		render.Notice(os.Stderr, "the command timed out after "+settings.Policy.Timeout.String(), "")
	}
	gated := settings.Gated() && report.Leaked()
	if settings.Report || gated || settings.Trace && r.file == nil {
		// With standard error gone, the status still tells.
		_ = render.Report(os.Stderr, report, gated, useColour(os.Stderr))
	} else if failed && !settings.Quiet {
		r.noteCauses(exit)
	}
	if r.summary != nil && report.Leaked() {
		if err := render.Summary(r.summary, report, gated); err != nil {
			render.Notice(os.Stderr, "cannot add the leaks to the step summary: "+err.Error(), "")
		}
	}
	if r.file != nil {
		// The command ran, so this cannot become status 125.
		if err := r.file.Write(report, exit.Status); err != nil {
			render.Failure(os.Stderr, err.Error(), "")
			return cmp.Or(outcome, error(&nsrun.ExitError{Status: 1}))
		}
	}
	return outcome
}

// noteCauses says what in the sandbox may have made a command fail.
func (r *running) noteCauses(exit *nsrun.ExitError) {
	// A command that fails at once has said why, and is quickly tried again.
	const aWhile = time.Second
	report := r.cmd.Report()
	noteRefusals(os.Stderr, report.Refused)
	switch {
	case exit.Signal != 0 || exit.TimedOut:
	case len(report.Afresh) > 0:
		for _, dir := range report.Afresh[:min(len(report.Afresh), mostCauses)] {
			hint := dir.Hint
			if hint != "" {
				hint = "if it needs yours, add " + hint
			}
			render.Notice(os.Stderr, dir.Path+" is hidden, and the command made its own", hint)
		}
	case len(report.Refused) == 0 && !r.settings.Trace && time.Since(r.began) >= aWhile && isTerminal(os.Stderr):
		render.Notice(os.Stderr, "if this passes without nsrun, --trace shows what the command missed", "")
	}
}

// mostCauses is how many of each kind are told after a failure.
const mostCauses = 3

// noteRefusals says, in a few lines, what a failed command was denied.
func noteRefusals(w io.Writer, refused []nsrun.Refusal) {
	// One flag often covers several, such as the addresses of one name.
	var distinct, hopeless []nsrun.Refusal
	for _, r := range refused {
		if r.Hint == "" {
			hopeless = append(hopeless, r)
		} else if !slices.ContainsFunc(distinct, func(seen nsrun.Refusal) bool { return seen.Hint == r.Hint }) {
			distinct = append(distinct, r)
		}
	}
	distinct = append(distinct, hopeless...)
	for _, r := range distinct[:min(len(distinct), mostCauses)] {
		text := "refused " + r.Protocol + " to " + r.Address
		if r.Address == "" {
			text = "refused to look up " + r.Name
		} else if r.Name != "" {
			text += " (" + r.Name + ")"
		}
		render.Notice(w, text, r.Hint)
	}
	if len(distinct) > mostCauses {
		render.Notice(w, fmt.Sprintf("refused %d more", len(distinct)-mostCauses), "")
	}
}
