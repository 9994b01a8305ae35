//go:build linux

package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// Needs is what a plan asks of the store.
type Needs struct {
	Store Store
	// Learn has the places that are not known yet.
	Learn []Place
	// Marks has all the places that the run could change.
	Marks []Mark
	// Trees has the project and the kept home, if the run can write them.
	Trees []string
	// Tidy means that ended runs have left marks.
	Tidy bool
}

// A Run is one run's entries in the store.
type Run struct {
	// Unkept, if not nil, is why the run will not be remembered.
	Unkept error

	root   *os.Root
	record *log
	spans  []*log
}

// Begin must come before the command starts. It fails only if the run could
// then change a place unnoticed.
func Begin(ctx context.Context, needs Needs) (*Run, error) {
	r := &Run{}
	err := r.open(ctx, needs)
	if err != nil && slices.ContainsFunc(needs.Marks, func(m Mark) bool { return !m.Frozen }) {
		r.End()
		return nil, needs.Store.explain("write", err)
	}
	r.Unkept = needs.Store.explain("write", err)
	return r, nil
}

func (r *Run) open(ctx context.Context, needs Needs) (err error) {
	if r.root, err = statedir.Open(string(needs.Store), true); err != nil {
		return err
	}
	if needs.Tidy {
		tidy(r.root)
	}
	if len(needs.Marks) > 0 {
		if err := r.root.Mkdir(runsDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if r.record, err = openLog(ctx, r.root, runsDir+"/"+rand.Text(), unix.LOCK_EX); err != nil {
			return err
		}
		if _, err := r.record.Write(formatMarks(needs.Marks)); err != nil {
			return err
		}
	}
	for _, tree := range needs.Trees {
		l, err := startSpan(ctx, r.root, tree)
		if err != nil {
			return err
		}
		r.spans = append(r.spans, l)
	}
	return learn(ctx, r.root, needs.Learn)
}

// End must come after the run's processes have ended. Only the marks that it
// broke stay. If End fails or never comes, all stay until the next run.
func (r *Run) End() {
	if r.record != nil {
		// The user may have accepted a change meanwhile.
		if data, err := r.record.content(); err == nil {
			files := &host.Files{}
			settle(r.root, record{name: r.record.name, marks: parseMarks(data)}, func(m Mark) bool { return !m.Holds(files) })
		}
		r.record.Release()
	}
	for _, l := range r.spans {
		endSpan(l)
	}
	if r.root != nil {
		r.root.Close()
	}
}

// settle leaves in an ended run's record only the marks to keep. It ignores
// errors, as a later run tries again.
func settle(root *os.Root, r record, keep func(Mark) bool) {
	var lines []byte
	kept := false
	for _, m := range r.marks {
		if !keep(m) {
			lines = appendLine(lines, m, over)
		} else if kept = true; m.Frozen {
			lines = appendLine(lines, m, watched)
		}
	}
	if !kept {
		_ = root.Remove(r.name)
	} else if len(lines) > 0 {
		_ = appendTo(root, r.name, lines)
	}
}

// tidy drops the marks of ended runs that hold again, repeat another, or are of
// a directory that is gone and forgotten.
func tidy(root *os.Root) {
	known, knownErr := readKnown(root)
	records, err := readRecords(root)
	if cmp.Or(knownErr, err) != nil {
		return
	}
	files, seen := &host.Files{}, map[Mark]bool{}
	for _, r := range records {
		// A new record is empty until its run has the lock.
		if info, err := root.Lstat(r.name); r.running || err != nil || len(r.marks) == 0 && time.Since(info.ModTime()) < time.Minute {
			continue
		}
		settle(root, r, func(m Mark) bool {
			repeated := seen[m]
			seen[m] = true
			return !repeated && !m.Holds(files) && (known[m.Place] || !m.gone())
		})
	}
}

// Accept makes each of the given marks stand in place of the stored ones for its
// place, as the run that made those may go on. That of a Top ends them.
func (s Store) Accept(ctx context.Context, marks []Mark, places []Place) error {
	if len(marks)+len(places) == 0 {
		return nil
	}
	root, err := statedir.Open(string(s), true)
	if err != nil {
		return s.explain("write", err)
	}
	defer root.Close()
	records, err := readRecords(root)
	for _, r := range records {
		var lines []byte
		for _, old := range r.marks {
			switch i := slices.IndexFunc(marks, func(m Mark) bool { return m.Place == old.Place }); {
			case i < 0:
			case !r.running || old.Kind == Top:
				lines = appendLine(lines, old, over)
			default:
				old.State = marks[i].State
				lines = append(lines, formatMarks([]Mark{old})...)
			}
		}
		if len(lines) == 0 {
			continue
		}
		if failed := appendTo(root, r.name, lines); !errors.Is(failed, fs.ErrNotExist) {
			err = cmp.Or(err, failed)
		}
	}
	return s.explain("write", cmp.Or(err, learn(ctx, root, places)))
}
