//go:build linux

package planner

import (
	"path"
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/watch"
)

// A Source is a file that the request was read from. Content is nil if there was
// none.
type Source struct {
	Path    string
	Content []byte
}

// refuseAltered stops a run whose sandbox an earlier run may have widened.
func (p *planner) refuseAltered() error {
	const accept = "if you agree to the change, run nsrun config trust"
	for _, m := range p.memory.Marks {
		now, altered := p.altered(m)
		name, change := fault.Word(m.Path), "changed"
		if now == watch.Absent {
			change = "was removed"
		} else if m.State == watch.Absent {
			change = "appeared"
		}
		switch {
		case !altered:
		case m.Kind == watch.Top:
			return fault.New("%s stopped being a project of its own while a run could change it, so the project would be %s", name, fault.Word(p.plan.Project)).
				Fix("restore its .git or manifest, or name the project with --project; %s", accept)
		case m.Kind == watch.Link && m.State != watch.Absent:
			return fault.New("the link %s %s while a run could write it", name, change).Fix("make it lead to %s again; %s", fault.Word(m.State), accept)
		default:
			return fault.New("%s %s while a run could write it", name, change).Fix("undo that; %s", accept)
		}
	}
	return p.refusePlantedDir()
}

// altered reports whether this sandbox depends on a mark that no longer holds,
// and returns the place's state.
func (p *planner) altered(m watch.Mark) (now string, altered bool) {
	// A shell follows its directory through a rename, and cd follows a link.
	startsIn := func(dir string) bool {
		return mounts.Within(p.Dir, dir) || mounts.Within(path.Clean(p.SpelledDir), dir)
	}
	switch m.Kind {
	case watch.Top:
		found := p.req.Project == "" && p.plan.Project != ""
		return m.State, found && startsIn(m.Path) && p.plan.Project != m.Path && mounts.Within(m.Path, p.plan.Project) && !m.Holds(p.Files)
	case watch.File:
		// What was read counts, as a run in progress may have put the file back since.
		if i := slices.IndexFunc(p.req.Sources, func(s Source) bool { return p.spelled(s.Path) == m.Path }); i >= 0 {
			now = watch.Digest(p.req.Sources[i].Content)
			return now, now != m.State
		}
		if dir := path.Dir(m.Path); len(p.req.Sources) == 0 || !startsIn(dir) || mounts.Within(p.Dir, dir) {
			return "", false
		}
	case watch.Link:
		through := func(name string) bool { return p.leadsThrough(name, m.Path) }
		depends := m.Path == p.plan.Project+"/.git" || slices.ContainsFunc(slices.Concat(p.req.Hide, p.req.ReadOnly, p.req.CopyOnWrite, p.req.Tmp), through)
		for _, source := range p.req.Sources {
			if !through(source.Path) {
				continue
			}
			// As above: it was found, or missed, although it now is as marked.
			if found := source.Content != nil; found != p.Resolve(p.spelledOut(source.Path)).Exists() {
				return m.Observe(p.Files), true
			}
			depends = true
		}
		if !depends {
			return "", false
		}
	}
	now = m.Observe(p.Files)
	return now, now != m.State
}

// leadsThrough reports whether following name passes link, or what has replaced it.
func (p *planner) leadsThrough(name, link string) bool {
	file := p.Resolve(p.spelledOut(name))
	return mounts.Within(p.spelled(name), link) || mounts.Within(file.Real, link) ||
		slices.ContainsFunc(file.Links, func(l host.Link) bool { return l.Path == link })
}

// refusePlantedDir stops a run that would have another project than the user
// thinks, having come to it by a link that a run left.
func (p *planner) refusePlantedDir() error {
	dir := p.Resolve(p.SpelledDir)
	if dir.Real != p.Dir || p.req.Project != "" || p.plan.Project == "" {
		return nil
	}
	for _, link := range dir.Links {
		if tree, written := p.memory.Writer(p.Files, link.Path); written && !mounts.Within(p.plan.Project, tree) {
			return fault.New("the way to the working directory leads through the link %s, which an earlier run could have made", fault.Word(link.Path)).
				Fix("if you mean to work in %s, cd there by that name", fault.Word(p.Dir))
		}
	}
	return nil
}

// An Acceptance is what the store must be told so that a request can run.
type Acceptance struct {
	Store watch.Store
	Marks []watch.Mark
	Learn []watch.Place
}

// Accept finds what Build would refuse as altered, and every altered link in the
// project, as those may be named by flags that this request lacks.
func Accept(req Request, facts *host.Facts) (a Acceptance, err error) {
	p := newPlanner(req, facts)
	for _, step := range []func() error{p.coverHost, p.loadMemory} {
		if err := step(); err != nil {
			return a, err
		}
	}
	if p.plan.Project = p.findProject(); req.Project != "" {
		p.plan.Project = p.Resolve(p.spelledOut(req.Project)).Real
	}
	for _, m := range p.memory.Marks {
		now, altered := p.altered(m)
		if !altered && m.Kind == watch.Link && mounts.Within(m.Path, p.plan.Project) {
			now, altered = m.Observe(p.Files), !m.Holds(p.Files)
		}
		if accepted := (watch.Mark{Place: m.Place, State: now}); altered && !slices.Contains(a.Marks, accepted) {
			a.Marks = append(a.Marks, accepted)
		}
	}
	p.relyOnSources()
	a.Store, a.Learn = p.memory.Store, p.unknown(p.relied)
	return a, nil
}
