//go:build linux

package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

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
