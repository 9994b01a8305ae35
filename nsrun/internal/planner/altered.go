//go:build linux

package planner

import (
	"path"
	"slices"
	"strings"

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

// An Alteration is a change to something that the sandbox depends on, made while
// a run could write it.
type Alteration struct {
	Now        watch.Mark
	Text, Undo string
}

// refuseAltered stops a run whose sandbox an earlier run may have widened.
func (p *planner) refuseAltered() error {
	var texts, undo []string
	for _, a := range p.alterations() {
		texts, undo = append(texts, a.Text), append(undo, a.Undo)
	}
	if len(texts) > 0 {
		return fault.New("%s", strings.Join(texts, "; ")).
			Fix("%s; or, if you agree to the change, run nsrun config trust here, with the same flags", strings.Join(slices.Compact(undo), "; "))
	}
	if err := p.checkSources(); err != nil {
		return err
	}
	return p.refusePlantedDir()
}

func (p *planner) alterations() (list []Alteration) {
	if len(p.memory.Marks) == 0 {
		return nil
	}
	sources, listed := map[string]bool{}, map[watch.Place]bool{}
	for _, source := range p.req.Sources {
		sources[p.spelled(source.Path)] = true
	}
	for _, m := range p.memory.Marks {
		if listed[m.Place] || !p.dependsOn(m.Place, sources) || p.holds(m) {
			continue
		}
		listed[m.Place], list = true, append(list, p.describe(m))
	}
	return list
}

func (p *planner) holds(m watch.Mark) bool {
	if m.Kind == watch.Top {
		return m.Holds(p.Files)
	}
	return p.state(m.Place) == m.State
}

func (p *planner) describe(was watch.Mark) Alteration {
	now, name := watch.Mark{Place: was.Place, State: p.state(was.Place)}, fault.Word(was.Path)
	change := " changed while a run could write it"
	if watch.Gist(now.State) == watch.Absent {
		change = " was removed while a run could write it"
	}
	switch {
	case was.Kind == watch.Top:
		text := name + " stopped being a project of its own while a run could change it, so the project would be " + fault.Word(p.plan.Project)
		return Alteration{now, text, "restore its .git or manifest, remove a new one above it, or name the project with --project"}
	case watch.Gist(was.State) == watch.Absent:
		return Alteration{now, name + " appeared while a run could write there", "remove it"}
	case was.Kind == watch.Link && watch.LinkText(was.State) != "":
		return Alteration{now, "the link " + name + change, "it led to " + fault.Word(watch.LinkText(was.State)) + "; put it back as it was"}
	}
	return Alteration{now, name + change, "put it back as it was"}
}

func (p *planner) dependsOn(place watch.Place, sources map[string]bool) bool {
	if place.Kind != watch.Top && place.Path == p.plan.Project+"/.git" {
		return true
	}
	// A shell follows its directory through a rename, and cd follows a link.
	startsIn := func(dir string) bool {
		return mounts.Within(p.Dir, dir) || mounts.Within(path.Clean(p.SpelledDir), dir)
	}
	switch place.Kind {
	case watch.Top:
		return p.req.Project == "" && startsIn(place.Path) && place.Path != p.plan.Project && mounts.Within(place.Path, p.plan.Project)
	case watch.File:
		return sources[place.Path] || sources[path.Join(p.Dir, path.Base(place.Path))] && startsIn(path.Dir(place.Path))
	}
	through := func(name string) bool { return p.leadsThrough(name, place.Path) }
	return slices.ContainsFunc(p.req.Sources, func(s Source) bool { return through(s.Path) }) ||
		slices.ContainsFunc(slices.Concat(p.req.Hide, p.req.ReadOnly, p.req.CopyOnWrite, p.req.Tmp), through)
}

// leadsThrough reports whether following name passes link, or what has replaced it.
func (p *planner) leadsThrough(name, link string) bool {
	file := p.Resolve(p.spelledOut(name))
	return mounts.Within(p.spelled(name), link) || mounts.Within(file.Real, link) ||
		slices.ContainsFunc(file.Links, func(l host.Link) bool { return l.Path == link })
}

// checkSources defeats a run that loosens a file, and puts it back once it has
// been read.
func (p *planner) checkSources() error {
	for _, source := range p.req.Sources {
		if name := p.spelled(source.Path); p.differs(name, source.Content) {
			return fault.New("%s is no longer as it was when the policy was read", fault.Word(name)).Fix("try again")
		}
	}
	return nil
}

// differs reports whether a file is no longer as it was read. One that was missing
// may appear, unless it is watched or lies behind a link that is.
func (p *planner) differs(name string, read []byte) bool {
	place := watch.Place{Kind: watch.File, Path: name}
	if read != nil {
		return watch.Gist(p.state(place)) != watch.Digest(read)
	}
	file := p.Resolve(name)
	watched := func(link host.Link) bool { return p.memory.Known[watch.Place{Kind: watch.Link, Path: link.Path}] }
	return file.Exists() && (p.memory.Known[place] || slices.ContainsFunc(file.Links, watched))
}

// Review returns what Build would refuse as altered, and what the store must be
// told for the request's sources to be watched. It needs no more of the request
// to be in order.
func Review(req Request, facts *host.Facts) ([]Alteration, watch.Needs, error) {
	p := newPlanner(req, facts)
	for _, step := range []func() error{p.coverHost, p.loadMemory} {
		if err := step(); err != nil {
			return nil, watch.Needs{}, err
		}
	}
	if p.plan.Project = p.findProject(); req.Project != "" {
		p.plan.Project = p.Resolve(p.spelledOut(req.Project)).Real
	}
	p.planReliance()
	return p.alterations(), p.plan.Watch, nil
}
