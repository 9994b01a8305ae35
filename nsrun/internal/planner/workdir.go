//go:build linux

package planner

import (
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/watch"
)

// refusePlantedDir stops a run that starts elsewhere than its caller thinks,
// having come there by a link that a run left.
func (p *planner) refusePlantedDir() error {
	if link := p.plantedWayHere(p.SpelledDir); link != "" {
		return fault.New("the way to the working directory leads through the link %s, which an earlier run could have made", fault.Word(link)).
			Fix("if you mean to work in %s, cd there by that name", fault.Word(p.Dir))
	}
	if p.SpelledDir != "" && p.Resolve(p.SpelledDir).Real == p.Dir {
		return nil
	}
	// Unlike a shell, most programs leave $PWD as it was. The caller may then have
	// meant any directory in which a run has started before.
	for place := range p.memory.Known {
		if place.Kind != watch.Start && place.Kind != watch.Top || !p.memory.InTree(place.Path) {
			continue
		}
		if link := p.plantedWayHere(place.Path); link != "" {
			return fault.New("runs have started in %s, which may now lead here through the link %s that an earlier run could have made", fault.Word(place.Path), fault.Word(link)).
				Fix("remove the link; or, if it is yours, touch -h %s", fault.Word(link))
		}
	}
	if start := (watch.Place{Kind: watch.Start, Path: p.Dir}); p.Dir != p.plan.Project && !p.memory.Known[start] {
		p.plan.Watch.Learn = append(p.plan.Watch.Learn, start)
	}
	return nil
}

// plantedWayHere returns a link of a run's by which name leads to the working
// directory.
func (p *planner) plantedWayHere(name string) string {
	dir := p.Resolve(name)
	// Once there, a way through /proc/self/cwd leads somewhere else again.
	if dir.Real != p.Dir && !slices.ContainsFunc(dir.Links, func(link host.Link) bool { return mounts.Within(link.Path, "/proc") }) {
		return ""
	}
	for _, link := range dir.Links {
		if p.memory.Placer(p.Files, link.Path) != "" {
			return link.Path
		}
	}
	return ""
}
