//go:build linux

package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// addLate marks places on behalf of the runs in progress in tree, if there are
// any: a user may well tighten the policy while an agent is at work.
func addLate(ctx context.Context, root *os.Root, tree string, marks []Mark) error {
	id := statedir.ID(tree)
	if busy, err := inUse(root, id+timesSuffix); !busy {
		return err
	}
	l, err := openLog(ctx, root, id+timesSuffix, unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer endSpan(l) // those runs may have ended meanwhile
	if err := makeRunsDir(root); err != nil {
		return err
	}
	return appendTo(root, runsDir+"/"+id+lateSuffix, formatMarks(marks), os.O_CREATE)
}

func inUse(root *os.Root, name string) (bool, error) {
	file, err := root.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	defer func() { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil, nil
}

// endLate turns a tree's late marks into the record of an ended run. The caller
// is alone with the tree's times.
func endLate(times *log) {
	name := newRecordName()
	if times.root.Rename(runsDir+"/"+strings.TrimSuffix(times.name, timesSuffix)+lateSuffix, name) != nil {
		return
	}
	if r, err := readRecord(times.root, name); err == nil {
		settleBroken(times.root, r)
	}
}
