//go:build linux

package watch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// A Kind says what matters about a place.
type Kind string

// The kinds.
const (
	File Kind = "file" // its content
	Link Kind = "link" // where it leads
	Top  Kind = "top"  // that it is a project of its own
	// Start is not marked. It is a working directory whose caller did not say by
	// what name it got there.
	Start Kind = "start"
	// Seen is no place to watch, but an entry that was the user's own when a run
	// last looked. Its state is its ctime, by which it is told from one moved there.
	Seen Kind = "seen"
)

// A Place is a path that a sandbox depends on.
type Place struct {
	Kind Kind
	Path string
}

// A Mark is how a place was before a run could change it.
type Mark struct {
	Place
	// State is from [Place.Observe]. For a Top, it is the highest directory that
	// the search for a project looks at.
	State string
	// Frozen means that the run has the file read-only, which lasts until
	// something outside replaces it.
	Frozen bool
}

// Absent is the gist of a File or Link that is not there.
const Absent = ""

// Digest returns the gist of a File with that content; nil stands for none.
func Digest(content []byte) string {
	if content == nil {
		return Absent
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Observe returns the present state of a File or Link: its gist, and then, each
// after a NUL, the text of the links on the way. One such as /proc/self/cwd leads
// to the same file for us, but to another for the next run.
func (p Place) Observe(files *host.Files) string {
	file := files.Resolve(p.Path)
	state := p.gist(files, file)
	for _, link := range file.Links {
		if mounts.Within(link.Path, "/proc") {
			break
		}
		state += "\x00" + link.Text
	}
	return state
}

// Gist returns the part of a state that has a File's digest, or where a Link leads.
func Gist(state string) string {
	gist, _, _ := strings.Cut(state, "\x00")
	return gist
}

// LinkText returns what a Link said in that state.
func LinkText(state string) string {
	_, texts, _ := strings.Cut(state, "\x00")
	return Gist(texts)
}

func (p Place) gist(files *host.Files, file host.Path) string {
	isLink := slices.ContainsFunc(file.Links, func(link host.Link) bool { return link.Path == p.Path })
	switch {
	case p.Kind == Link && (isLink || file.Exists()):
		return file.Real
	case file.Missing() || errors.Is(file.Err, unix.ENOTDIR):
		return Absent
	case file.IsFile():
		if data, err := files.Read(file.Real, host.MaxConfig); err == nil {
			return Digest(data)
		}
	}
	return "unreadable"
}

// Holds reports whether the place is still as marked.
func (m Mark) Holds(files *host.Files) bool {
	switch {
	case m.Kind != Top:
		return m.Observe(files) == m.State
	case files.Resolve(m.Path).Real != m.Path:
		return false
	case files.Has(m.Path + "/.git"):
		return true
	}
	project, _ := files.FindProject(m.Path, m.State)
	return project == m.Path
}
