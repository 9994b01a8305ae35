//go:build linux

package watch

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// Writer returns the project or kept home in which a run may have made, changed
// or renamed the entry name, or "". It goes by the ctime, which no run can choose.
// It suits git's files, whose directories git keeps changing; for others see Placer.
func (m *Memory) Writer(files *host.Files, name string) string {
	for tree := range m.TreesAbove(name) {
		if m.During(tree, files.Lstat(name).Changed) {
			return tree
		}
	}
	return ""
}

// Placer is Writer, but also counts a run that may have moved a directory above
// name. The entry is noted if none may have, so that later doubt can be settled.
func (m *Memory) Placer(files *host.Files, name string) string {
	own := files.Lstat(name).Changed
	seen := Mark{Place: Place{Seen, name}, State: strconv.FormatInt(own.UnixNano(), 10)}
	if own.IsZero() || m.seen[name] == seen.State {
		return ""
	}
	for tree := range m.TreesAbove(name) {
		if m.During(tree, own) || m.mayHaveMoved(files, tree, name) {
			return tree
		}
	}
	// Whole seconds would not tell it from one that a run makes just afterwards.
	if m.InTree(name) && own.Nanosecond() != 0 {
		m.Seen, m.seen[name] = append(m.Seen, seen), seen.State
	}
	return ""
}

// mayHaveMoved goes by the ctimes of a directory and its parent. A move changes
// both, but so does writing in both.
func (m *Memory) mayHaveMoved(files *host.Files, tree, name string) bool {
	changed := func(name string) time.Time { return files.Lstat(name).Changed }
	spans := m.spansOf(tree)
	next := slices.IndexFunc(spans, func(s span) bool { return s.to >= changed(name).UnixNano() })
	if next < 0 {
		return false
	}
	since := span{spans[next].from, math.MaxInt64}
	for dir := path.Dir(name); dir != tree; dir = path.Dir(dir) {
		if since.holds(changed(dir)) && since.holds(changed(path.Dir(dir))) && m.During(tree, changed(dir)) {
			return true
		}
	}
	return false
}

// During reports whether a run could write tree when a file got the stamp t.
func (m *Memory) During(tree string, t time.Time) bool {
	return !t.IsZero() && slices.ContainsFunc(m.spansOf(tree), func(s span) bool { return s.holds(t) })
}

func (m *Memory) spansOf(tree string) []span {
	spans, read := m.spans[tree]
	if read {
		return spans
	}
	id := statedir.ID(tree)
	data, err := os.ReadFile(string(m.Store) + "/" + id + timesSuffix)
	if spans = parseSpans(data); err != nil && !errors.Is(err, fs.ErrNotExist) {
		spans = []span{{0, math.MaxInt64}}
	} else if len(spans) > 0 && spans[len(spans)-1].to == math.MaxInt64 {
		m.Unclosed = append(m.Unclosed, id)
	}
	m.spans[tree] = spans
	return spans
}
