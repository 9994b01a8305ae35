//go:build linux

package site

import (
	"path"
	"strings"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// A run may have written anything in this run's project, in any that encloses it
// and in its writable paths, which are called exposed, and in the trees that the
// record has as writable.

// Expose notes that the run can write dir.
func (s *Site) Expose(dir string) { s.exposed[dir] = true }

// RunsMayHaveWritten reports whether a run may have written the host's file name.
func (s *Site) RunsMayHaveWritten(name string) bool {
	_, exposed := s.ExposedRoot(name)
	return exposed || s.WrittenElsewhere(name) != "" && !s.Record.Has(locks.Used, name)
}

// WrittenElsewhere returns the recorded tree that holds name, unless name is in
// this run's own project or kept home.
func (s *Site) WrittenElsewhere(name string) string {
	if mounts.Within(name, s.Project) || mounts.Within(name, s.KeptHome) {
		return ""
	}
	return s.Record.Holder(locks.Writable, name)
}

// ExposedRoot returns the innermost exposed directory that holds name.
func (s *Site) ExposedRoot(name string) (string, bool) {
	for ; len(name) > 1; name = path.Dir(name) {
		if s.exposed[name] {
			return name, true
		}
	}
	return "", false
}

// PlantedLink returns a link on the way to file that a run could have made, and
// that leaves that run's tree or leads to what is hidden.
func (s *Site) PlantedLink(file host.Path) (string, bool) {
	for _, link := range file.Links {
		root, _ := s.ExposedRoot(link.Path)
		for _, tree := range []string{root, s.WrittenElsewhere(link.Path)} {
			if tree != "" && (!mounts.Within(file.Real, tree) || !s.Hidden.Shows(file.Real)) {
				return link.Path, true
			}
		}
	}
	return "", false
}

// PlantedLinkForWriting is PlantedLink for a path that will be written, where even a link
// that stays in its tree can do harm: it could lead into the git directory.
func (s *Site) PlantedLinkForWriting(file host.Path) (string, bool) {
	for _, link := range file.Links {
		if _, exposed := s.ExposedRoot(link.Path); exposed || inGitDir(file.Real) && s.WrittenElsewhere(link.Path) != "" {
			return link.Path, true
		}
	}
	return s.PlantedLink(file)
}

func inGitDir(name string) bool { return strings.Contains(name+"/", "/.git/") }
