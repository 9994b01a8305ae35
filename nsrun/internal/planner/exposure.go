//go:build linux

package planner

// Whether a run could have written something is known in two ways. All in this
// run's project, in any that encloses it, and in its writable paths is exposed.
// Elsewhere, the memory tells by the time of an entry's last change. Ask
//
//   - isExposed about a file whose content would be believed,
//   - plantedLink about a path that would be shown,
//   - exposedLink about one that would be written.

import (
	"path"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// isExposed reports whether a run may have written name on the host.
func (p *planner) isExposed(name string) bool {
	_, exposed := p.exposedRoot(name)
	return p.writtenElsewhere(name) != "" || exposed
}

// writtenElsewhere returns the project or kept home in which an earlier run may
// have written name. It is empty if this run has name in its own, which is not so
// while --project is being followed.
func (p *planner) writtenElsewhere(name string) string {
	// Asked in any case, as it notes what is the user's before this run can write it.
	tree := p.memory.Placer(p.Files, name)
	if mounts.Within(name, p.plan.Project) || mounts.Within(name, p.plan.KeptHome.Source) {
		return ""
	}
	return tree
}

// exposedRoot returns the innermost writable directory that holds name.
func (p *planner) exposedRoot(name string) (string, bool) {
	for ; len(name) > 1; name = path.Dir(name) {
		if p.exposed[name] {
			return name, true
		}
	}
	return "", false
}

// plantedLink returns a link on the way to file that a run could have made
// and that leads to something which such a run could not read anyway. What was
// hidden from a run elsewhere is not known, so any link of its making counts.
func (p *planner) plantedLink(file host.Path) (string, bool) {
	for _, link := range file.Links {
		root, exposed := p.exposedRoot(link.Path)
		if p.writtenElsewhere(link.Path) != "" || exposed && (!mounts.Within(file.Real, root) || !p.hidden.Shows(file.Real)) {
			return link.Path, true
		}
	}
	return "", false
}

// exposedLink is plantedLink for a path that will be written, where even a link
// that stays in the project can do harm: it could lead into the git directory.
func (p *planner) exposedLink(file host.Path) (string, bool) {
	for _, link := range file.Links {
		if p.isExposed(link.Path) {
			return link.Path, true
		}
	}
	return "", false
}
