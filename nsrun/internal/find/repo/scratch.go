//go:build linux

package repo

import (
	"iter"
	"slices"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// maxScratchRepositories bounds the time that submodules add to a start.
const maxScratchRepositories = 256

// GrantScratch lets git write objects, LFS's files and its settings in a git directory
// that is read-only, and in its submodules', and has all that discarded. The directory
// itself stays read-only, so whatever needs to lock a ref or the index fails before it
// touches the working tree. It comes after the flags, and yields to them.
func GrantScratch(s *site.Site, n *site.Needs) {
	if s.GitCommon == "" {
		return
	}
	repos := submodules(s, []string{s.GitCommon}, s.GitDir+"/modules")
	var taken []string
	for _, grants := range []iter.Seq[plan.Grant]{n.Grants(), slices.Values(n.Locks)} {
		for g := range grants {
			if g.Access != plan.Lock && mounts.Within(g.Path, s.GitCommon) {
				taken = append(taken, g.Path)
			}
		}
	}
	add := func(g plan.Grant) bool {
		file, holder := s.Resolve(g.Path), n.Holder(g.Path)
		free := !slices.ContainsFunc(taken, func(name string) bool { return mounts.Within(name, g.Path) })
		usable := len(file.Links) == 0 && (g.Source == "" && s.CanOverlay(file) || g.Source != "" && file.IsFile())
		if !free || !usable || holder.Access != plan.Read || holder.Origin.Flag != "" {
			return false
		}
		g.Access, g.Origin = plan.Scratch, plan.Because("git's own scratch work; writes are discarded")
		n.Scratch = append(n.Scratch, g)
		return true
	}
	for _, repo := range repos {
		add(plan.Grant{Path: repo + "/lfs"})
		// Git touches the pack that has an object already, and an overlay would copy all of it.
		objects, config := repo+"/objects", repo+"/config"
		// Git locks and replaces the file that a link leads to. A local clone takes along
		// all that is among the objects, so that place is the second choice.
		switch {
		case !add(plan.Grant{Path: objects, Submounts: []string{objects + "/pack"}}):
			if repo == s.GitCommon {
				noticeGroup(s, n, objects)
			}
		case add(plan.Grant{Path: repo + "/info"}):
			add(plan.Grant{Path: config, Source: repo + "/info/config"})
		case !holdsAnyToken(gitConfig(s, config)):
			add(plan.Grant{Path: config, Source: objects + "/config"})
		}
	}
}

// noticeGroup tells of objects that the caller could write outside, but that an overlay
// cannot copy, since their group has no id inside.
func noticeGroup(s *site.Site, n *site.Needs, objects string) {
	dir, holder := s.Resolve(objects), n.Holder(objects)
	if dir.IsDir() && s.UID != 0 && dir.UID == s.UID && dir.GID != s.GID && holder.Access == plan.Read && holder.Origin.Flag == "" {
		n.Notice("run it under newgrp, or add --git-write", "git cannot write even temporary objects or settings, as %s is not of your primary group", fault.Word(objects))
	}
}

// submodules appends the git directories beneath dir. Their names may have slashes.
func submodules(s *site.Site, repos []string, dir string) []string {
	for _, entry := range s.List(dir) {
		switch name := dir + "/" + entry.Name(); {
		case !entry.IsDir() || len(repos) >= maxScratchRepositories:
		case s.Has(name + "/HEAD"):
			repos = submodules(s, append(repos, name), name+"/modules")
		default:
			repos = submodules(s, repos, name)
		}
	}
	return repos
}
