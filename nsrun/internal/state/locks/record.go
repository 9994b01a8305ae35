//go:build linux

// Package locks remembers which trees runs can write, and which files sandboxes
// have depended on, so that other runs lock those.
//
// Each fact is a symbolic link to the path that it is about. That needs no parser
// and no lock, and a start reads only what concerns it. Version 1 of the store is:
//
//	STATE/locks-v1/ID/KIND      what is known of the path with that ID
//	STATE/locks-v1/ID/FILE-ID   a used file, under each directory above it
package locks

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state"
)

// A Kind says what is known of a path.
type Kind string

// The kinds.
const (
	Top      Kind = "top"      // it has been a project's top
	Marked   Kind = "marked"   // and had a .git or a manifest then
	Writable Kind = "writable" // runs can write all beneath it
	KeptHome Kind = "home"     // it has been a kept home
	Used     Kind = "used"     // a sandbox has depended on this file or link
)

type fact struct {
	kind Kind
	path string
}

// A Record answers from the store as it was, and gathers changes for [Record.Save].
type Record struct {
	Store string
	firstRelease

	known   map[fact]bool // the answers so far
	changes []func() error
}

// Open changes nothing. A store that is missing is empty.
func Open(stateDir string) (*Record, error) {
	r := &Record{Store: path.Join(stateDir, "locks-v1"), known: map[fact]bool{}}
	return r, cmp.Or(r.check(r.Store), r.readWatchV1(stateDir))
}

// check refuses a store that cannot be read, unless a sandbox around this process hides it.
func (r *Record) check(store string) error {
	root, err := state.Open(store, false)
	if err == nil {
		return root.Close()
	} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if _, err := os.ReadDir(path.Dir(store)); errors.Is(err, fs.ErrPermission) && host.InsideSandbox() {
		return nil
	}
	return r.explain("read", err)
}

func (r *Record) explain(verb string, err error) error {
	if _, advised := errors.AsType[*fault.Error](err); advised {
		return err
	}
	return fault.New("cannot %s the record of what to lock, in %s: %v", verb, fault.Word(r.Store), err).
		Fix("check its permissions and free space and the limit on open files, or set NSRUN_STATE_DIR")
}

// Dir returns the directory that holds the facts about tree and the files in it.
func (r *Record) Dir(tree string) string { return r.Store + "/" + state.ID(tree) }

// entries returns the links that state f, the one that [Record.Has] reads first.
func (r *Record) entries(f fact) (names []string) {
	if f.kind != Used {
		return []string{r.Dir(f.path) + "/" + string(f.kind)}
	}
	for dir := f.path; len(dir) > 1; dir = path.Dir(dir) {
		names = append(names, r.Dir(path.Dir(dir))+"/"+state.ID(f.path))
	}
	return names
}

// Has reports whether name was recorded as kind before this run.
func (r *Record) Has(kind Kind, name string) bool {
	f := fact{kind, name}
	if _, asked := r.known[f]; !asked && len(name) > 1 {
		// Reading the link also keeps it from the system's sweep of unused files.
		text, _ := os.Readlink(r.entries(f)[0])
		r.known[f] = text == name
	}
	return r.known[f]
}

// Holder returns the nearest directory above name that was recorded as kind, or "".
// With a slash at its end, name itself counts.
func (r *Record) Holder(kind Kind, name string) string {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if r.Has(kind, dir) {
			return dir
		}
	}
	return ""
}

// ReadUsed returns the used files and links that a [Record.Dir] lists.
func ReadUsed(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // it is missing until there is one
	for _, entry := range entries {
		if name, err := os.Readlink(dir + "/" + entry.Name()); err == nil && entry.Name() == state.ID(name) {
			names = append(names, name)
		}
	}
	return names
}

// Add has Save record name as kind.
func (r *Record) Add(kind Kind, name string) {
	if r.Has(kind, name) {
		return
	}
	for _, entry := range slices.Backward(r.entries(fact{kind, name})) {
		r.changes = append(r.changes, func() error { return cmp.Or(os.MkdirAll(path.Dir(entry), 0o700), os.Symlink(name, entry)) })
	}
}

// Forget has Save withdraw that.
func (r *Record) Forget(kind Kind, name string) {
	for _, entry := range r.entries(fact{kind, name}) {
		r.changes = append(r.changes, func() error { return os.RemoveAll(entry) })
	}
}

// Save writes the changes, in order. Any number of processes may do so at once.
func (r *Record) Save() error {
	if len(r.changes) == 0 {
		return nil
	}
	root, err := state.Open(r.Store, true)
	if err != nil {
		return r.explain("write", err)
	}
	root.Close()
	for _, change := range r.changes {
		if err := change(); err != nil && !errors.Is(err, fs.ErrExist) {
			return r.explain("write", err)
		}
	}
	return nil
}
