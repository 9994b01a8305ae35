//go:build linux

package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// pruneEvery is how many bytes the list grows by before it is pruned, as it is
// read at every start.
const pruneEvery = 8 << 10

func readKnown(root *os.Root) (known map[Place]bool, seen map[string]string, err error) {
	data, err := root.ReadFile(knownLog)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	marks := parseMarks(data)
	known, seen = make(map[Place]bool, len(marks)), map[string]string{}
	for _, m := range marks {
		if m.Kind == Seen {
			seen[m.Path] = m.State
		} else {
			known[m.Place] = true
		}
	}
	return known, seen, err
}

func learn(ctx context.Context, root *os.Root, places []Place, seen []Mark) error {
	lines := slices.Clone(seen)
	for _, place := range places {
		lines = append(lines, Mark{Place: place})
	}
	if len(lines) == 0 {
		return nil
	}
	l, err := openLog(ctx, root, knownLog, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer l.Release()
	n, err := l.Write(formatMarks(lines))
	if info, statErr := l.Stat(); statErr == nil && info.Size()/pruneEvery != (info.Size()-int64(n))/pruneEvery && l.alone() {
		prune(l)
	}
	return err
}

// goneFor is how long a place is kept whose directory a run has taken away.
const goneFor = 30 * 24 * time.Hour

// prune forgets the places whose directory has gone, with their marks. A run
// could bring one back, though, to a tree that is still there.
func prune(l *log) {
	data, err := l.content()
	records, readErr := readRecords(l.root)
	if err != nil || readErr != nil {
		return
	}
	places := parseMarks(data)
	gone, ok := whichGone(places)
	if !ok {
		return
	}
	lasting := map[Place]bool{}
	for _, m := range places {
		lasting[m.Place] = !gone[m.Place]
	}
	for _, r := range records {
		recent := r.running || age(l.root, r.name) < goneFor
		for _, m := range r.marks {
			if recent && anyAbove(lasting, m.Path) {
				delete(gone, m.Place)
			}
		}
	}
	l.rewrite(formatMarks(slices.DeleteFunc(places, func(m Mark) bool { return gone[m.Place] })))
	for place := range gone {
		if place.Kind == Top {
			_ = l.root.Remove(timesLog(place.Path))
		}
	}
	for _, r := range records {
		if !r.running && len(r.marks) > 0 {
			// A passing repository is not known, and goes with its tree.
			settle(l.root, r, func(m Mark) bool { return !gone[m.Place] && !anyAbove(gone, m.Path) })
		}
	}
}

// anyAbove reports whether name lies beneath one of the trees among places.
func anyAbove(places map[Place]bool, name string) bool {
	return len(slices.Collect((&Memory{Known: places}).TreesAbove(name))) > 0
}

// whichGone gives up if some other project is on a mount that hangs.
func whichGone(places []Mark) (gone map[Place]bool, ok bool) {
	done := make(chan map[Place]bool, 1)
	go func() {
		gone := map[Place]bool{}
		for _, m := range places {
			if m.gone() {
				gone[m.Place] = true
			}
		}
		done <- gone
	}()
	select {
	case <-time.After(time.Second):
		return nil, false
	case gone = <-done:
		return gone, true
	}
}

// gone reports whether no run could start in the place's directory.
func (p Place) gone() bool {
	dir := p.Path
	if p.Kind != Top {
		dir = path.Dir(dir)
	}
	_, err := os.Lstat(dir)
	return errors.Is(err, fs.ErrNotExist)
}
