//go:build linux

package watch

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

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
			settle(l.root, r, func(m Mark) bool {
				return !gone[m.Place] && (anyAbove(lasting, m.Path) || !anyAbove(gone, m.Path))
			})
		}
	}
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
