//go:build linux

package site

import (
	"path"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// ChooseProject sets the site's project and working directory, and notes what the
// run can write.
func ChooseProject(s *Site, n *Needs, req *Request) error {
	// Each directory that could be a project counts as exposed: an earlier run there
	// may have written anything, the nearer marker included.
	project, marked := s.nearestProject(s.Dir)
	for _, dir := range marked {
		s.Expose(dir)
	}
	if req.Project == "" && req.ProjectMode != ProjectNone {
		project = n.keepFormerTop(project, len(marked) > 0)
	}
	if _, holds := s.HoldsPrivate(project); !holds && !s.isShared(project) {
		s.Expose(project)
	}
	for _, name := range req.Writable {
		s.Expose(s.Resolve(s.UserPath(name)).Real)
	}
	for _, name := range req.Hide {
		s.Hidden.Add(plan.Grant{Path: s.Resolve(s.UserPath(name)).Real, Access: plan.Hide})
	}
	if req.ProjectMode == ProjectNone {
		s.WorkDir = s.Home
		return nil
	}
	if req.Project != "" {
		dir, err := n.LocateExisting(plan.Project, req.Project)
		if err != nil {
			return err
		}
		if !dir.IsDir() {
			return Refusal(plan.Project, req.Project, dir.NotDir()).Fix("name the project's top directory")
		}
		project = dir.Real
	}
	if err := s.checkProject(project, req.Project != ""); err != nil {
		return err
	}
	s.Expose(project)
	s.Project, s.WorkDir = project, s.Dir
	if !mounts.Within(s.Dir, project) {
		s.WorkDir = project
	}
	// A part of a project that --project names does not become a project by that.
	if found, marked := s.nearestProject(project); found == project {
		s.Record.Add(locks.Top, project)
		if len(marked) > 0 {
			s.Record.Add(locks.Marked, project)
		}
	}
	return nil
}

func (s *Site) checkProject(project string, named bool) error {
	const hint = "cd into the project, name it with --project DIR, or run without one with --project-mode none"
	if private, holds := s.HoldsPrivate(project); holds {
		relation := "contains " + fault.Word(private) + ","
		if private == project {
			relation = "is"
		}
		return fault.New("refusing %s as the project: it %s a home or scratch directory", fault.Word(project), relation).Fix(hint)
	}
	if plan.IsSystemDir(project) || s.isShared(project) && !named && !s.Resolve(project+"/.git").Exists() {
		return fault.New("refusing %s as the project: it holds the system's or many programs' files", fault.Word(project)).Fix(hint)
	}
	return nil
}

// nearestProject looks upward from dir, as far as a project could reach.
func (s *Site) nearestProject(dir string) (project string, marked []string) {
	highest := ""
	for at := dir; ; highest, at = at, path.Dir(at) {
		if _, holds := s.HoldsPrivate(at); holds {
			return s.FindProject(dir, highest)
		}
	}
}
