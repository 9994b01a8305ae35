//go:build linux

package watch

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// A Memory is what the store held when it was loaded.
type Memory struct {
	Store Store
	Known map[Place]bool
	// Marks are those of runs in progress, and those that ended runs broke.
	Marks []Mark
	// Untidy means that some are of runs that have ended.
	Untidy bool

	spans map[string][]span // by tree, as far as they were needed
}

// A record is one run's marks.
type record struct {
	name    string
	marks   []Mark
	running bool
}

// Load reads the store and changes nothing. One that is missing is empty.
func (s Store) Load() (*Memory, error) {
	m := &Memory{Store: s, spans: map[string][]span{}}
	root, err := statedir.Open(string(s), false)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return m, nil
	} else if err != nil {
		return nil, s.explain("read", err)
	}
	defer root.Close()
	if m.Known, err = readKnown(root); err != nil {
		return nil, s.explain("read", err)
	}
	records, err := readRecords(root)
	for _, r := range records {
		m.Marks, m.Untidy = append(m.Marks, r.marks...), m.Untidy || !r.running
	}
	return m, s.explain("read", err)
}

func (s Store) explain(verb string, err error) error {
	if _, advised := errors.AsType[*fault.Error](err); advised || err == nil {
		return err
	}
	return fault.New("cannot %s the record of what runs can change, in %s: %v", verb, fault.Word(string(s)), err).
		Fix("check its permissions and free space and the limit on open files, or set NSRUN_STATE_DIR")
}

func readRecords(root *os.Root) (records []record, err error) {
	dir, err := root.Open(runsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	slices.Sort(names)
	for _, name := range names {
		switch r, err := readRecord(root, runsDir+"/"+name); {
		case err == nil:
			records = append(records, r)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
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
	r := record{name: name, running: unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil}
	defer func() { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }()
	data, err := io.ReadAll(file)
	// A run that was killed could not look at its frozen files. A change in one is
	// then far more likely a later checkout than that run's work.
	r.marks = slices.DeleteFunc(parseMarks(data), func(m Mark) bool { return m.Frozen && !r.running })
	return r, err
}

// Writer returns the project or kept home in which a run may have written name,
// or moved it into place. Runs cannot choose the times that this goes by.
func (m *Memory) Writer(files *host.Files, name string) (tree string, ok bool) {
	for tree = path.Dir(name); tree != "/" && len(m.Known) > 0; tree = path.Dir(tree) {
		if !m.Known[Place{Top, tree}] {
			continue
		}
		own := files.Lstat(name).Changed
		for at := name; at != tree && !own.IsZero(); at = path.Dir(at) {
			changed := files.Lstat(at).Changed
			if !changed.Before(own) && slices.ContainsFunc(m.spansOf(tree), func(s span) bool { return s.holds(changed) }) {
				return tree, true
			}
			// git keeps changing its directories from outside while runs go on.
			if strings.Contains(name[len(tree):], "/.git/") {
				break
			}
		}
	}
	return "", false
}

func (m *Memory) spansOf(tree string) []span {
	spans, read := m.spans[tree]
	if !read {
		data, err := os.ReadFile(string(m.Store) + "/" + timesLog(tree))
		if spans = parseSpans(data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			spans = parseSpans([]byte("+0")) // any time
		}
		m.spans[tree] = spans
	}
	return spans
}
