//go:build linux

package watch

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// Needs is what a plan asks of the store.
type Needs struct {
	Store Store
	// Learn has the places that are not known yet.
	Learn []Place
	// Late has, for each tree, what the runs in progress there have not marked.
	Late map[string][]Mark
	// Marks has all the places that the run could change.
	Marks []Mark
	// Trees has those that the run can write.
	Trees []string
	// Tidy, Unclosed and Seen are from the [Memory].
	Tidy, Unclosed []string
	Seen           []Mark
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
	r.Unkept = needs.Store.explain("write", r.open(ctx, needs))
	if r.Unkept != nil && slices.ContainsFunc(needs.Marks, func(m Mark) bool { return !m.Frozen }) {
		r.End()
		return nil, r.Unkept
	}
	return r, nil
}

func (r *Run) open(ctx context.Context, needs Needs) (err error) {
	if r.root, err = statedir.Open(string(needs.Store), true); err != nil {
		return err
	}
	for _, id := range needs.Unclosed {
		if l, err := openLog(ctx, r.root, id+timesSuffix, unix.LOCK_SH); err == nil {
			endSpan(l)
		}
	}
	if len(needs.Tidy) > 0 {
		tidy(r.root, needs.Tidy)
	}
	if err := publish(ctx, r.root, needs); err != nil {
		return err
	}
	if len(needs.Marks) > 0 {
		if err := makeRunsDir(r.root); err != nil {
			return err
		}
		if r.record, err = openLog(ctx, r.root, newRecordName(), unix.LOCK_EX); err != nil {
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
	return nil
}

// publish has other runs watch what this sandbox depends on.
func publish(ctx context.Context, root *os.Root, needs Needs) error {
	for tree, marks := range needs.Late {
		if err := addLate(ctx, root, tree, marks); err != nil {
			return err
		}
	}
	return learn(ctx, root, needs.Learn, needs.Seen)
}

func newRecordName() string { return runsDir + "/" + rand.Text() }

func makeRunsDir(root *os.Root) error {
	if err := root.Mkdir(runsDir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// End must come after the run's processes have ended. Only the marks that it
// broke stay. If End fails or never comes, all stay until the next run there.
func (r *Run) End() {
	if r.record != nil {
		// The user may have accepted a change meanwhile.
		if data, err := r.record.content(); err == nil {
			settleBroken(r.root, record{name: r.record.name, marks: parseMarks(data)})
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

// Accept takes the places of marks to be rightly as those have them. Of needs it
// meets only Learn and Late.
func Accept(ctx context.Context, needs Needs, marks []Mark) error {
	if len(marks)+len(needs.Learn)+len(needs.Late) == 0 {
		return nil
	}
	root, err := statedir.Open(string(needs.Store), true)
	if err != nil {
		return needs.Store.explain("write", err)
	}
	defer root.Close()
	if err = accept(root, marks); err == nil {
		err = publish(ctx, root, needs)
	}
	return needs.Store.explain("write", err)
}
