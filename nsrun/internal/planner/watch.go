//go:build linux

package planner

import (
	"path"
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/watch"
)

// loadMemory comes early, since it tells which links are not to be trusted.
func (p *planner) loadMemory() (err error) {
	store := watch.In(p.stateDir().Real)
	p.masks = append(p.masks, mounts.Mount{Kind: mounts.Hide, Target: string(store), Optional: true, Reason: "the record of what runs can change"})
	p.memory, err = store.Load()
	return err
}

// rely notes that this sandbox depends on a place, so that later runs watch it.
func (p *planner) rely(kind watch.Kind, name string) {
	p.relied = append(p.relied, watch.Place{Kind: kind, Path: name})
}

// relyOnLinks is for a path that is protected, and would not be if a run led one
// of its links elsewhere.
func (p *planner) relyOnLinks(file host.Path) {
	for _, link := range file.Links {
		if p.isExposed(link.Path) {
			p.rely(watch.Link, link.Path)
		}
	}
}

func (p *planner) relyOnSources() {
	for _, source := range p.req.Sources {
		if source.Content != nil {
			p.rely(watch.File, p.spelled(source.Path))
		}
	}
}

// startSearch looks through the project beside the rest of the planning.
func (p *planner) startSearch() error {
	if p.req.ProjectMode != ProjectWritable {
		return nil
	}
	p.found = make(chan []watch.Place, 1)
	go func(project, gitDir string) { p.found <- watch.Search(project, gitDir) }(p.plan.Project, p.gitDir)
	return nil
}

// planWatch marks each place that this run could change and another depends on.
func (p *planner) planWatch() error {
	needs := &p.plan.Watch
	needs.Store, needs.Tidy = p.memory.Store, p.memory.Untidy
	if p.req.ProjectMode == ProjectWritable {
		needs.Trees = append(needs.Trees, p.plan.Project)
	}
	if home := p.plan.KeptHome.Source; home != "" {
		needs.Trees = append(needs.Trees, home)
		p.rely(watch.Top, home)
	}
	p.relyOnSources()
	var places []watch.Place
	if p.found != nil {
		places = <-p.found
	}
	for _, place := range places {
		// Suites make and delete repositories all the time.
		if place.Kind == watch.File {
			p.relied = append(p.relied, place)
		}
	}
	needs.Learn = p.unknown(p.relied)
	writable := slices.Clone(needs.Trees)
	for _, name := range p.req.Writable {
		writable = append(writable, p.Resolve(p.spelledOut(name)).Real)
	}
	for place := range p.memory.Known {
		if slices.ContainsFunc(writable, func(tree string) bool { return mounts.Within(place.Path, tree) }) {
			places = append(places, place)
		}
	}
	seen := map[watch.Place]bool{}
	for _, place := range slices.Concat(places, p.relied, p.ownPlaces()) {
		if !seen[place] {
			seen[place] = true
			p.mark(place)
		}
	}
	return nil
}

func (p *planner) unknown(places []watch.Place) (unknown []watch.Place) {
	seen := map[watch.Place]bool{}
	for _, place := range places {
		if !p.memory.Known[place] && !seen[place] {
			unknown, seen[place] = append(unknown, place), true
		}
	}
	return unknown
}

// ownPlaces returns the user's config and approvals. A run can get at them where
// they are links into a project of dotfiles, or do not exist yet.
func (p *planner) ownPlaces() (places []watch.Place) {
	for _, own := range []watch.Place{{Kind: watch.File, Path: "$XDG_CONFIG_HOME/nsrun/config.toml"}, {Kind: watch.Link, Path: "$XDG_STATE_HOME/nsrun/approvals"}} {
		if own.Path = p.onHost(own.Path); own.Path != "" {
			places = append(places, own)
		}
	}
	return places
}

func (p *planner) mark(place watch.Place) {
	m, file := watch.Mark{Place: place}, p.Resolve(place.Path)
	replaceable := p.canWrite(path.Dir(file.Real))
	relinkable := slices.ContainsFunc(file.Links, func(link host.Link) bool { return p.canWrite(path.Dir(link.Path)) })
	switch {
	case replaceable || relinkable:
		m.Frozen = place.Kind == watch.File && !relinkable && !p.canWrite(file.Real)
	case place.Kind == watch.File && p.canWrite(file.Real):
	case place.Kind != watch.Top || !p.canUnmake(place.Path):
		return
	}
	// A change that is not accepted yet must not become the state to go back to.
	if i := slices.IndexFunc(p.memory.Marks, func(old watch.Mark) bool { return old.Place == place }); i >= 0 {
		m.State = p.memory.Marks[i].State
	} else if place.Kind != watch.Top {
		m.State = place.Observe(p.Files)
	} else if m.State = p.ceiling(place.Path); !file.IsDir() || !m.Holds(p.Files) {
		return
	}
	p.plan.Watch.Marks = append(p.plan.Watch.Marks, m)
}

// canWrite reports whether the run can change the host's file or directory.
func (p *planner) canWrite(name string) bool {
	holder := p.table.Holder(name)
	return holder.Kind == mounts.Writable && holder.ShowsHost() || mounts.Within(name, p.plan.KeptHome.Source)
}

// canUnmake reports whether the run can make a project's top part of a larger
// project from within, by deleting its marker.
func (p *planner) canUnmake(top string) bool {
	if !p.canWrite(top + "/.git") {
		return false
	}
	_, above := p.FindProject(path.Dir(top), p.ceiling(top))
	return len(above) > 0
}
