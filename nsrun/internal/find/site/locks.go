//go:build linux

package site

import (
	"maps"
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

const trustHint = "if it is as you want it, run nsrun config trust"

// DependedOn is why a used file is locked.
var DependedOn = plan.Because("a sandbox depends on it")

// Use has every run that could change it lock a file, and the links on the way to it.
func (n *Needs) Use(file host.Path) {
	if !file.IsFile() {
		return
	}
	for _, name := range append(file.LinkPaths(), file.Real) {
		n.site.Record.Add(locks.Used, name)
		n.Lock(DependedOn, name)
	}
}

// OfferToLock lets the user vouch for a file that was not locked while runs could
// write its tree. It returns the hint.
func (n *Needs) OfferToLock(name, tree string) string {
	text := fault.Word(name) + " is yours, though runs in " + fault.Word(tree) + " could write it"
	state := locks.Mark{Kind: locks.File, Path: name}.Observe(n.site.Files)
	n.Advice = append(n.Advice, Alteration{name, text, state, true, func() { n.site.Record.Add(locks.Used, name) }})
	return trustHint
}

// Lock makes files read-only and pins links, if it turns out that the run could change them.
func (n *Needs) Lock(origin plan.Origin, names ...string) {
	for _, name := range names {
		n.toLock[name] = origin
	}
}

// GrantLocks comes when it is known what the run can write. A flag that names the very file wins.
func (n *Needs) GrantLocks() {
	for _, name := range slices.Sorted(maps.Keys(n.toLock)) {
		target := n.WritableAt(name)
		switch g, granted := n.At(target); {
		case target == "" || granted && g.Access != plan.Link:
		case n.site.Has(name) && n.site.Resolve(name).Real == target:
			n.Add(plan.Grant{Path: name, Access: plan.Read, Origin: n.toLock[name]})
		default: // it is a link, or missing for now, or at another path inside
			n.Locks = append(n.Locks, plan.Grant{Path: target, Access: plan.Lock, Origin: n.toLock[name]})
		}
	}
}

// WritableAt returns the path by which the run can change the host's name, or "".
func (n *Needs) WritableAt(name string) string {
	if holder := n.Holder(name); holder.Access == plan.Write && holder.ShowsHost() {
		return name
	}
	if mounts.Within(name, n.site.KeptHome) {
		return n.site.HomeDir + name[len(n.site.KeptHome):]
	}
	return ""
}

// followsAnyway reports whether a planted link that the user named may be followed,
// and gives the notice if so. It must lie elsewhere, and lead into a project or to
// what the sandbox shows in any case.
func (n *Needs) followsAnyway(file host.Path, link string) bool {
	s := n.site
	exposed := func(link string) bool { _, exposed := s.ExposedRoot(link); return exposed }
	if slices.ContainsFunc(file.LinkPaths(), exposed) || !s.Hidden.Shows(file.Real) || inGitDir(file.Real) {
		return false
	}
	_, projects := s.nearestProject(file.Real)
	if len(projects) == 0 && s.Record.Holder(locks.Top, file.Real+"/") == "" && !n.Shows(file.Real) {
		return false
	}
	n.Notice("name "+fault.Word(file.Real)+" itself", "followed the link %s, which a run could have made, to %s", fault.Word(link), fault.Word(file.Real))
	return true
}

// CheckWayHere applies the rule for links to the name by which the caller knows the
// working directory. It comes before any project is this run's own.
func (n *Needs) CheckWayHere() error {
	s := n.site
	dir := s.Resolve(s.SpelledDir)
	// A way through /proc/self/cwd leads somewhere else once the caller is there.
	if dir.Real != s.Dir && len(dir.LinkPaths()) == len(dir.Links) {
		return nil // the name is out of date
	}
	dir.Real = s.Dir
	if link, planted := s.PlantedLink(dir); planted && !n.followsAnyway(dir, link) {
		return fault.New("the way to the working directory leads through the link %s, which an earlier run could have made", fault.Word(link)).
			Fix("if you mean to work in %s, cd there by that name", fault.Word(s.Dir))
	}
	return nil
}

// keepFormerTop returns the nearest directory that has been a project's top, if the
// markers alone would give a larger project or there are none left. Otherwise a run
// could move the next one's top, by removing a marker or planting one further up.
func (n *Needs) keepFormerTop(project string, marked bool) string {
	record := n.site.Record
	top := record.Holder(locks.Top, n.site.Dir+"/")
	enlarged := top != project && mounts.Within(top, project)
	if !enlarged && (marked || !record.Has(locks.Marked, top)) {
		return project
	}
	n.Notice(trustHint, "%s stays the project, though its .git or manifest is gone or there is a new one above it", fault.Word(top))
	n.Advice = append(n.Advice, Alteration{top, fault.Word(top) + " is no longer marked as a project of its own", project, true, func() {
		record.Forget(locks.Top, top)
		record.Forget(locks.Marked, top)
	}})
	return top
}
