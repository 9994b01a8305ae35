//go:build linux

package watch

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// A Memory is what the store held when it was loaded.
type Memory struct {
	Store Store
	Known map[Place]bool
	// Marks are those of runs in progress, and those that ended runs broke.
	Marks []Mark
	// Unclosed has the IDs of trees that were found in use, perhaps by a run that
	// has been killed since.
	Unclosed []string
	// Seen has the entries that were newly found to be the user's own.
	Seen []Mark

	seen    map[string]string
	records []record
	states  map[Place]string
	spans   map[string][]span // by tree, as far as they were needed
}

// Load reads the store and changes nothing. One that is missing is empty.
func (s Store) Load() (*Memory, error) {
	m := &Memory{Store: s, states: map[Place]string{}, spans: map[string][]span{}}
	root, err := statedir.Open(string(s), false)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return m, nil
	} else if err != nil {
		return nil, s.explain("read", err)
	}
	defer root.Close()
	if m.Known, m.seen, err = readKnown(root); err != nil {
		return nil, s.explain("read", err)
	}
	m.records, err = readRecords(root)
	for _, r := range m.records {
		m.Marks = append(m.Marks, r.marks...)
		if id, late := strings.CutSuffix(path.Base(r.name), lateSuffix); late {
			m.Unclosed = append(m.Unclosed, id)
		}
	}
	for _, mark := range m.Marks {
		m.states[mark.Place] = mark.State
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

// StateOf returns the state in a mark for place, if there is one.
func (m *Memory) StateOf(place Place) (state string, marked bool) {
	state, marked = m.states[place]
	return state, marked
}

// HasLate reports whether mark was made for the runs in progress in tree.
func (m *Memory) HasLate(tree string, mark Mark) bool {
	name := runsDir + "/" + statedir.ID(tree) + lateSuffix
	return slices.ContainsFunc(m.records, func(r record) bool { return r.name == name && slices.Contains(r.marks, mark) })
}

// Untidy names the ended runs that have no marks, or have one that concerns the
// caller. Those of other projects could be on a mount that hangs.
func (m *Memory) Untidy(concerns func(Place) bool) (names []string) {
	for _, r := range m.records {
		if !r.running && (len(r.marks) == 0 || slices.ContainsFunc(r.marks, func(m Mark) bool { return concerns(m.Place) })) {
			names = append(names, r.name)
		}
	}
	return names
}

// TreesAbove yields the known projects and kept homes that name lies beneath,
// the nearest first.
func (m *Memory) TreesAbove(name string) iter.Seq[string] { return treesAbove(m.Known, name) }

// InTree reports whether there is any such.
func (m *Memory) InTree(name string) bool { return anyAbove(m.Known, name) }

func anyAbove(places map[Place]bool, name string) bool {
	for range treesAbove(places, name) {
		return true
	}
	return false
}

func treesAbove(places map[Place]bool, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for tree := path.Dir(name); len(tree) > 1; tree = path.Dir(tree) {
			if places[Place{Top, tree}] && !yield(tree) {
				return
			}
		}
	}
}
