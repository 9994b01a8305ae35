//go:build linux

package watch

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// A record is one run's marks, or the late ones of a tree.
type record struct {
	name    string
	marks   []Mark
	running bool
}

func readRecords(root *os.Root) (records []record, err error) {
	entries, err := fs.ReadDir(root.FS(), runsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		switch r, err := readRecord(root, runsDir+"/"+entry.Name()); {
		case err == nil:
			records = append(records, r)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case strings.HasSuffix(entry.Name(), lateSuffix):
			return readRecords(root) // it has just got another name
		}
	}
	return records, err
}

// readRecord tries the lock first, so that an ended run's record is read whole.
func readRecord(root *os.Root, name string) (record, error) {
	file, err := root.Open(name)
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	r := record{name: name, running: strings.HasSuffix(name, lateSuffix) || unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil}
	defer func() { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }()
	data, err := io.ReadAll(file)
	// A run that was killed could not look at its frozen files. A change in one is
	// then far more likely a later checkout than that run's work.
	r.marks = slices.DeleteFunc(parseMarks(data), func(m Mark) bool { return m.Frozen && !r.running })
	return r, err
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
		_ = appendTo(root, r.name, lines, 0)
	}
}

func settleBroken(root *os.Root, r record) {
	files := &host.Files{}
	settle(root, r, func(m Mark) bool { return !m.Holds(files) })
}

// tidy drops from the records of ended runs the marks that hold again, repeat an
// earlier one, or are of a passing repository that is gone.
func tidy(root *os.Root, names []string) {
	known, _, err := readKnown(root)
	if err != nil {
		return
	}
	files, seen := &host.Files{}, map[Mark]bool{}
	for _, name := range names {
		// A new record is empty until its run has the lock.
		r, err := readRecord(root, name)
		if err != nil || r.running || len(r.marks) == 0 && age(root, name) <= time.Minute {
			continue
		}
		settle(root, r, func(m Mark) bool {
			repeated := seen[m]
			seen[m] = true
			return !repeated && !m.Holds(files) && (known[m.Place] || !m.gone())
		})
	}
}

func age(root *os.Root, name string) time.Duration {
	info, err := root.Lstat(name)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// accept puts each mark in place of the stored ones for its place, as the runs
// that made those may go on. That of a Top ends them.
func accept(root *os.Root, marks []Mark) error {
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
		if failed := appendTo(root, r.name, lines, 0); !errors.Is(failed, fs.ErrNotExist) {
			err = cmp.Or(err, failed)
		}
	}
	return err
}
