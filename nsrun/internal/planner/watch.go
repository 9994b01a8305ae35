//go:build linux

package planner

import (
	"path"
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/watch"
)

// watching is what planning gathers for [watch.Needs].
type watching struct {
	// memory tells what runs could write elsewhere, and what they have changed.
	memory *watch.Memory
	// relied holds what this sandbox depends on.
	relied []watch.Place
	// found gives what others in the project would depend on.
	found  chan watch.Found
	states map[watch.Place]string
	// writableObjects stands for a git directory outside the project that the run
	// can write. As a tree, that itself would put git's own pointers in doubt.
	writableObjects string
}

// loadMemory comes early, since it tells which links are not to be trusted.
func (p *planner) loadMemory() (err error) {
	store := watch.In(p.stateDir().Real)
	p.masks = append(p.masks, mounts.Mount{Kind: mounts.Hide, Target: string(store), Optional: true, Reason: "the record of what runs can change"})
	p.states = map[watch.Place]string{}
	p.memory, err = store.Load()
	return err
}

// state looks at a place once, so that what is checked is also what is marked.
func (p *planner) state(place watch.Place) string {
	if place.Kind == watch.Top {
		return p.ceiling(place.Path)
	}
	state, seen := p.states[place]
	if !seen {
		state = place.Observe(p.Files)
		p.states[place] = state
	}
	return state
}

// rely notes that this sandbox depends on a place, so that other runs watch it.
func (p *planner) rely(kind watch.Kind, name string) {
	p.relied = append(p.relied, watch.Place{Kind: kind, Path: name})
}

// relyOnLinks is for a path that is protected, and would not be if a run led one
// of its links elsewhere.
func (p *planner) relyOnLinks(file host.Path) {
	for _, link := range file.Links {
		if !mounts.Within(link.Path, "/proc") {
			p.rely(watch.Link, link.Path)
		}
	}
}

// startSearch looks through the project beside the rest of the planning.
func (p *planner) startSearch() error {
	if p.req.ProjectMode == ProjectWritable {
		p.found = make(chan watch.Found, 1)
		go func(project, gitDir string) { p.found <- watch.Search(project, gitDir) }(p.plan.Project, p.gitDir)
	}
	return nil
}

// planWatch marks each place that this run could change and another depends on.
func (p *planner) planWatch() error {
	needs, found := &p.plan.Watch, watch.Found{}
	if p.found != nil {
		found, needs.Trees = <-p.found, append(needs.Trees, p.plan.Project)
	}
	for _, tree := range []string{p.plan.KeptHome.Source, p.writableObjects} {
		if tree != "" {
			needs.Trees = append(needs.Trees, tree)
			p.rely(watch.Top, tree)
		}
	}
	p.relied = append(p.relied, found.Lasting...)
	p.planReliance()
	writable := slices.Clone(needs.Trees)
	for _, name := range p.req.Writable {
		writable = append(writable, p.Resolve(p.spelledOut(name)).Real)
	}
	inReach := func(place watch.Place) bool {
		return slices.ContainsFunc(writable, func(tree string) bool { return mounts.Within(place.Path, tree) })
	}
	places := map[watch.Place]bool{}
	for _, place := range slices.Concat(p.relied, found.Passing, p.ownPlaces()) {
		places[place] = true
	}
	for place := range p.memory.Known {
		if place.Kind != watch.Start && inReach(place) {
			places[place] = true
		}
	}
	for place := range places {
		p.mark(place)
	}
	needs.Tidy = p.memory.Untidy(func(place watch.Place) bool {
		return places[place] || inReach(place) || mounts.Within(place.Path, p.plan.Project)
	})
	return nil
}

// planReliance makes known what this sandbox depends on: to later runs, and to
// those that are in progress.
func (p *planner) planReliance() {
	for _, source := range p.req.Sources {
		if source.Content != nil {
			p.rely(watch.File, p.spelled(source.Path))
		}
	}
	needs, seen := &p.plan.Watch, map[watch.Place]bool{}
	needs.Seen = p.memory.Seen
	needs.Store, needs.Late, needs.Unclosed = p.memory.Store, map[string][]watch.Mark{}, p.memory.Unclosed
	for _, place := range p.relied {
		if seen[place] {
			continue
		}
		if seen[place] = true; !p.memory.Known[place] {
			needs.Learn = append(needs.Learn, place)
		}
		// Whoever marked a file or link has seen to this. A top may have been passing.
		if _, marked := p.memory.StateOf(place); marked && place.Kind != watch.Top {
			continue
		}
		for tree := range p.memory.TreesAbove(place.Path) {
			if m := (watch.Mark{Place: place, State: p.state(place)}); !p.memory.HasLate(tree, m) && p.holds(m) {
				needs.Late[tree] = append(needs.Late[tree], m)
			}
		}
	}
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
	relinkable := slices.ContainsFunc(file.Links, func(link host.Link) bool { return p.canWrite(path.Dir(link.Path)) })
	switch {
	case relinkable, place.Kind == watch.File && p.canWrite(file.Real):
	case p.canWrite(path.Dir(file.Real)):
		m.Frozen = place.Kind == watch.File && file.Names == 1
	case place.Kind != watch.Top || !p.canUnmake(place.Path):
		return
	}
	// A change that is not accepted yet must not become the state to go back to.
	var marked bool
	if m.State, marked = p.memory.StateOf(place); !marked {
		if m.State = p.state(place); place.Kind == watch.Top && (!file.IsDir() || !m.Holds(p.Files)) {
			return
		}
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
