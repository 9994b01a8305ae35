//go:build linux

// Package repo finds the project's git directory, and what git needs beside it.
package repo

import (
	"path"
	"strings"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/find/toolconfig"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// Grant protects the project's git directory, and carries it when it lies
// elsewhere. It ignores GIT_DIR and its kin, as the sandbox drops them. In a copy of the
// project, overlay gives the directory a layer of its own.
func Grant(s *site.Site, n *site.Needs, mode site.ProjectMode, gitWrite bool, overlay func(dir, why string) error) error {
	const reason = "the project's git directory"
	dotGit := s.Project + "/.git"
	dir := s.Resolve(dotGit)
	if !dir.Exists() {
		return nil
	}
	copied := mode == site.ProjectCopy
	writable := copied || gitWrite && mode == site.ProjectWritable
	if !writable || dir.IsFile() && !copied {
		freeze(s, n, dotGit, reason)
	}
	if dir.IsFile() {
		text, isPointer := strings.CutPrefix(pointer(s, dir.Real), "gitdir: ")
		if dir = s.Follow(s.Project, text); !isPointer || !dir.IsDir() {
			return nil
		}
	}
	common, inProject := dir, mounts.Within(dir.Real, s.Project)
	if home := s.Record.Holder(locks.KeptHome, dir.Real+"/"); !inProject && home != "" {
		n.Notice("--ro "+fault.Word(commonDir(s, dir.Real)), "git will not work: its directory lies in the kept home %s, where a run could have forged it", fault.Word(home))
		return nil
	}
	switch {
	case inProject:
		if !writable {
			freeze(s, n, dir.Real, reason)
		}
		if own := commonDir(s, dir.Real); copied && own != s.Project && mounts.Within(own, s.Project) && s.Has(own+"/HEAD") && s.Has(own+"/objects") {
			if err := overlay(own, reason); err != nil {
				return err
			}
		}
	case pointsBack(s, dir.Real):
		common = s.Resolve(commonDir(s, dir.Real))
		access := plan.Read
		if writable {
			access = plan.Write
		}
		n.KeepWay(dir, plan.Because(reason))
		if !copied {
			n.ShowFile(common, access, plan.Because(reason))
		} else if err := overlay(common.Real, reason); err != nil {
			return err
		}
	default:
		if !n.Visible(dir) {
			n.Notice("--ro "+fault.Word(commonDir(s, dir.Real)), "git will not work: its directory %s does not point back to this project", fault.Word(dir.Real))
		}
		return nil
	}
	s.GitDir, s.GitCommon = dir.Real, common.Real
	carryAlternates(s, n, common.Real, 0)
	return nil
}

// freeze makes a file in the project read-only, if it is there.
func freeze(s *site.Site, n *site.Needs, name, reason string) {
	if file := s.Resolve(name); file.Exists() && file.Real != s.Project && mounts.Within(file.Real, s.Project) {
		n.Add(plan.Grant{Path: file.Real, Access: plan.Read, Origin: plan.Because(reason)})
		n.Lock(plan.Because(reason), file.LinkPaths()...)
	}
}

// commonDir returns the repository that a linked worktree's directory lies in,
// or else dir. It goes by the layout, not by what the commondir file says.
func commonDir(s *site.Site, dir string) string {
	if path.Base(path.Dir(dir)) == "worktrees" && pointer(s, dir+"/commondir") != "" {
		return path.Dir(path.Dir(dir))
	}
	return dir
}

// pointsBack reports whether git itself tied dir to the project. The pointer
// in the project proves nothing, since a run could have written it.
func pointsBack(s *site.Site, dir string) bool {
	common := commonDir(s, dir)
	if s.TooWide(common) || mounts.Within(s.Project, dir) || !s.Resolve(common+"/HEAD").IsFile() || !s.Resolve(common+"/objects").IsDir() {
		return false
	}
	if back := pointer(s, dir+"/gitdir"); back != "" { // a linked worktree
		return s.Follow(dir, back).Real == s.Project+"/.git"
	}
	// A submodule. A sparse checkout moves the setting to the second file.
	worktree := append(gitConfig(s, dir+"/config")["core.worktree"], gitConfig(s, dir+"/config.worktree")["core.worktree"]...)
	return len(worktree) > 0 && s.Follow(dir, worktree[len(worktree)-1]).Real == s.Project
}

// gitConfig returns what can be read of a file of a repository's own settings.
func gitConfig(s *site.Site, file string) map[string][]string {
	// git itself will complain of a broken file.
	values, _ := toolconfig.GitValues([]byte(s.Text(s.Resolve(file).Real)))
	return values
}

// pointer returns the content of a file that holds one path.
func pointer(s *site.Site, name string) string {
	return strings.TrimRight(s.Text(name), "\r\n")
}
