//go:build linux

package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// pruneEvery is how many bytes the list grows by before it is pruned, as it is
// read at every start.
const pruneEvery = 8 << 10

func readKnown(root *os.Root) (map[Place]bool, error) {
	data, err := root.ReadFile(knownLog)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	marks := parseMarks(data)
	known := make(map[Place]bool, len(marks))
	for _, m := range marks {
		known[m.Place] = true
	}
	return known, err
}

func learn(ctx context.Context, root *os.Root, places []Place) error {
	if len(places) == 0 {
		return nil
	}
	l, err := openLog(ctx, root, knownLog, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer l.Release()
	n, err := l.Write(formatPlaces(places))
	if info, statErr := l.Stat(); statErr == nil && info.Size()/pruneEvery != (info.Size()-int64(n))/pruneEvery && l.alone() {
		prune(l)
	}
	return err
}

// prune forgets the places whose directory has gone.
func prune(l *log) {
	data, err := l.content()
	if err != nil {
		return
	}
	sorted := make(chan map[bool][]Place, 1)
	go func() {
		byGone := map[bool][]Place{}
		for _, m := range parseMarks(data) {
			gone := m.gone()
			byGone[gone] = append(byGone[gone], m.Place)
		}
		sorted <- byGone
	}()
	select {
	case <-time.After(time.Second): // some other project is on a mount that hangs
	case byGone := <-sorted:
		l.rewrite(formatPlaces(byGone[false]))
		for _, place := range byGone[true] {
			if place.Kind == Top {
				_ = l.root.Remove(timesLog(place.Path))
			}
		}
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
