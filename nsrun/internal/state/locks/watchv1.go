//go:build linux

package locks

// The first release compared files before and after each run. Its store is:
//
//	STATE/watch-v1/known      the places that sandboxes depended on
//	STATE/watch-v1/runs/NAME  how those were before a run; locked while it runs
//	STATE/watch-v1/ID.times   there if runs could write the tree with that ID
//
// A line of the first two is KIND STATUS "PATH" "STATE", and the last for a kind
// and path counts.

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state"
)

// The other kinds that a [Mark] can have, beside [Top].
const (
	File Kind = "file"
	Link Kind = "link"
)

// Settled is recorded of a part of the first release's store that counts no more.
const Settled Kind = "settled"

// firstRelease is the part of a [Record] that comes from that store.
type firstRelease struct {
	// Pending has what that release noted before its runs.
	Pending []Mark
	// Imported has its used files, until the record has been saved with them.
	Imported []string
}

// A Mark is how a path was before a run of the first release could change it.
type Mark struct {
	Kind        Kind
	Path, State string
	Running     bool   // the run goes on
	Key         string // to record as [Settled]
}

func (r *Record) readWatchV1(stateDir string) error {
	store := path.Join(stateDir, "watch-v1")
	if err := r.check(store); err != nil {
		return err
	}
	logs, _ := os.ReadDir(store + "/runs") // it is missing until a run has marks
	for _, log := range logs {
		for _, m := range readMarks(store + "/runs/" + log.Name()) {
			if !r.Has(Settled, m.Key) {
				r.Pending = append(r.Pending, m)
			}
		}
	}
	if info, err := os.Stat(store + "/known"); err == nil {
		// The list is imported once, and again if that release adds to it.
		r.importKnown(store, fmt.Sprint("/known/", info.Size()))
	}
	return nil
}

func (r *Record) importKnown(store, key string) {
	if r.Has(Settled, key) {
		return
	}
	adopt := func(kind Kind, name string) {
		r.Add(kind, name)
		r.known[fact{kind, name}] = true
	}
	for _, m := range readMarks(store + "/known") {
		switch m.Kind {
		case File:
			adopt(Used, m.Path)
			r.Imported = append(r.Imported, m.Path)
		case Top:
			adopt(Top, m.Path)
			if _, err := os.Lstat(store + "/" + state.ID(m.Path) + ".times"); err == nil {
				adopt(Writable, m.Path)
			}
		}
	}
	r.Add(Settled, key)
}

func readMarks(log string) []Mark {
	file, err := os.Open(log)
	if err != nil {
		return nil // its run has just removed it
	}
	defer file.Close()
	running := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
	data, _ := os.ReadFile(log)
	last := map[string]Mark{}
	for line := range strings.Lines(string(data)) {
		m, status := Mark{Running: running}, ""
		if _, err := fmt.Sscanf(line, "%s %s %q %q", &m.Kind, &status, &m.Path, &m.State); err != nil || !strings.HasPrefix(m.Path, "/") {
			continue
		}
		m.Key = fmt.Sprint("/", path.Base(log), "/", m.Kind, "/", state.ID(m.Path))
		last[m.Key] = m
		// A frozen file was read-only in its run.
		if status == "over" || status == "frozen" && !running {
			delete(last, m.Key)
		}
	}
	return slices.Collect(maps.Values(last))
}

// Observe returns the state that the path of a File or Link has now: a digest or
// where the link leads, and then the text of each link on the way.
func (m Mark) Observe(files *host.Files) (state string) {
	file := files.Resolve(m.Path)
	switch {
	case m.Kind == Link && (files.IsLink(m.Path) || file.Exists()):
		state = file.Real
	case !file.Missing():
		state = "unreadable"
		if data, err := files.Read(file.Real, host.MaxConfig); err == nil {
			state = fmt.Sprintf("%x", sha256.Sum256(data))
		}
	}
	for _, link := range file.Links {
		state += "\x00" + link.Text
	}
	return state
}
