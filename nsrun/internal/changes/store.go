//go:build linux

// Package changes keeps what copy-on-write runs do to a project, and applies it.
//
// A project's pending changes, in version 1 of the format, are the directory
// changes/ID in nsrun's state directory:
//
//	meta.json          the version, the project, and the trees that are overlaid
//	base.json          what each changed path was on the host when it was first changed
//	layers/ID/upper    an overlay's upper directory, with "userxattr" markers
//	start.json         what the last long run found when it began; see [start]
//	lent               modes to restore; see [lender]
//	*.lock             held while in use, and until the layers are unmounted
//
// Paths in these files are Go string literals, so that any bytes survive.
package changes

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/filelock"
	"github.com/nsrun/nsrun/nsrun/internal/prune"
	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

const version = 1

// A Store is the directory that holds every project's pending changes.
type Store string

// In returns the store in nsrun's state directory, whose path has no links.
func In(stateDir string) Store { return Store(stateDir + "/changes") }

func (s Store) dir(project string) string { return string(s) + "/" + statedir.ID(project) }

// Layer returns the overlay layer for one of a project's trees: the project
// itself, or a git directory outside it.
func (s Store) Layer(project, tree string) string {
	return s.dir(project) + "/layers/" + statedir.ID(tree)
}

// A literal is a string that is stored with its odd bytes escaped.
type literal string

func (l literal) MarshalText() ([]byte, error) { return []byte(escape(string(l))), nil }

// escape is also for the keys of maps, which encoding/json writes as they are.
func escape(s string) string {
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}

func (l *literal) UnmarshalText(text []byte) error {
	s, err := strconv.Unquote(`"` + string(text) + `"`)
	*l = literal(s)
	return err
}

type meta struct {
	Version int       `json:"version"`
	Project literal   `json:"project"`
	Trees   []literal `json:"trees"`
	// Started is when a run began that has not been settled, in Unix nanoseconds.
	Started int64 `json:"started,omitempty"`
	// Applying means that an apply has begun and not ended.
	Applying bool `json:"applying,omitempty"`
	// Temporary is the name under which apply makes an entry before renaming it.
	// It is kept so that what an interruption leaves can be found.
	Temporary string `json:"temporary,omitempty"`
	// Inodes has that of each tree when the last run began.
	Inodes []uint64 `json:"inodes,omitempty"`
	// Added has the topmost directories that only the run's side has.
	Added []literal `json:"added,omitempty"`
}

// A Set is one project's pending changes, locked.
type Set struct {
	store            Store
	root             *os.Root // the store
	name             string   // within root
	meta             meta
	running, mounted *filelock.Lock
	lender           lender
	layers           []*layer // once opened
	bases            map[string]*base
	run              runState
	// Progress, if not nil, hears of long work. The total is zero while unknown.
	Progress func(done, total int)
}

// Open locks a project's changes. The error wraps [fs.ErrNotExist] if there are
// none, and [filelock.ErrInUse] if a run has them.
func (s Store) Open(project string) (*Set, error) {
	set, err := s.lock(context.Background(), project, false)
	if err == nil && len(set.meta.Trees) == 0 {
		set.Close()
		return nil, fs.ErrNotExist
	}
	return set, err
}

func (s Store) lock(ctx context.Context, project string, create bool) (_ *Set, err error) {
	set := &Set{store: s, name: statedir.ID(project), meta: meta{Version: version, Project: literal(project)}}
	set.lender.journal = s.dir(project) + "/lent"
	defer func() {
		if err != nil {
			set.release()
		}
	}()
	// Go round again if the holder before us threw the directory away.
	for set.running == nil || !set.running.Current(set.root, set.name+"/running.lock") {
		set.release()
		if create {
			if err := os.MkdirAll(s.dir(project), 0o700); err != nil {
				return nil, err
			}
		}
		if set.root, err = os.OpenRoot(string(s)); err != nil {
			return nil, err
		}
		if set.running, err = filelock.Take(ctx, set.root, set.name+"/running.lock", unix.LOCK_EX, 0); err != nil {
			return nil, err
		}
	}
	if set.mounted, err = filelock.Take(ctx, set.root, set.name+"/mounted.lock", unix.LOCK_EX, filelock.Teardown); err != nil {
		return nil, err
	}
	if err := set.load("meta.json", &set.meta); err != nil {
		return nil, err
	}
	if set.meta.Version != version {
		return nil, fault.New("the pending changes in %s are in format %d, and this nsrun knows %d", fault.Word(s.dir(project)), set.meta.Version, version).
			Fix("use a newer nsrun")
	}
	return set, set.lender.restore()
}

// load leaves value as it is if the file is missing.
func (s *Set) load(file string, value any) error {
	data, err := s.root.ReadFile(s.name + "/" + file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err = cmp.Or(err, json.Unmarshal(data, value)); err != nil {
		dir := fault.Word(path.Join(string(s.store), s.name))
		return fault.New("cannot read %s in %s: %v", file, dir, err).Fix("the changed files are whole under layers/*/upper there; copy out what you need, then delete %s", dir)
	}
	return nil
}

func (s *Set) save(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	name := s.name + "/" + file
	if err := s.root.WriteFile(name+".new", data, 0o600); err != nil {
		return err
	}
	return s.root.Rename(name+".new", name)
}

// Projects returns those that have pending changes.
func (s Store) Projects() (projects []string, err error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var m meta
		data, _ := os.ReadFile(path.Join(string(s), entry.Name(), "meta.json"))
		if json.Unmarshal(data, &m) == nil && statedir.ID(string(m.Project)) == entry.Name() {
			projects = append(projects, string(m.Project))
		}
	}
	return projects, err
}

// Discard throws all of the changes away. The set is then empty.
func (s *Set) Discard() error {
	if len(s.meta.Trees) == 0 {
		return nil
	}
	// An interrupted apply may have left a file in the project.
	if s.meta.Applying {
		if _, err := s.List(); err != nil {
			return err
		}
	}
	if err := s.lender.restore(); err != nil {
		return err
	}
	s.closeLayers()
	s.meta.Trees, s.meta.Added, s.bases = nil, nil, nil
	return s.trash(s.name)
}

// trash deletes a part of the store. The rename makes it vanish all at once:
// half a layer would read as other changes.
func (s *Set) trash(name string) error {
	if err := s.root.Rename(name, "trash-"+rand.Text()); err != nil {
		return err
	}
	entries, err := os.ReadDir(string(s.store))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "trash-") {
			// What stays goes with the next one.
			_ = prune.Remove(context.Background(), unix.AT_FDCWD, path.Join(string(s.store), entry.Name()))
		}
	}
	return err
}

// Close unlocks the set.
func (s *Set) Close() {
	// The journal stays for the next holder if this fails.
	_ = s.lender.restore()
	s.release()
}

func (s *Set) release() {
	s.closeLayers()
	s.run.close()
	if s.mounted != nil {
		s.mounted.Close() // not unlocked: an init may share it
	}
	s.running.Release()
	if s.root != nil {
		s.root.Close()
	}
	s.mounted, s.running, s.root = nil, nil, nil
}
