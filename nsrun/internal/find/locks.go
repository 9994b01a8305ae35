//go:build linux

package find

import (
	"bytes"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// maxMissing is how many used files of a tree may be missing, as on another branch,
// before they are forgotten.
const maxMissing = 100

func useSources(s *site.Site, n *site.Needs, sources []site.Source) {
	for _, source := range sources {
		file := s.Resolve(s.UserPath(source.Path))
		n.Lock(site.DependedOn, file.LinkPaths()...)
		if source.Content != nil {
			n.Use(file)
		}
	}
}

// lockPolicies locks what this sandbox or another depends on, wherever this run could
// change it, and records where it can write. It returns the part of the record to keep
// an eye on.
func lockPolicies(s *site.Site, n *site.Needs, req *site.Request) (recordDirs []string) {
	useSources(s, n, req.Sources)
	for dir := s.WorkDir; mounts.Within(dir, s.Project); dir = path.Dir(dir) {
		n.Use(s.Resolve(dir + "/" + host.ConfigName))
	}
	lockOwnSettings(s, n)
	for _, tree := range writableTrees(s, req) {
		used := locks.ReadUsed(s.Record.Dir(tree))
		if missing := slices.DeleteFunc(slices.Clone(used), s.Has); len(missing) > maxMissing {
			for _, name := range missing {
				s.Record.Forget(locks.Used, name)
			}
		}
		n.Lock(site.DependedOn, used...)
	}
	n.Lock(site.DependedOn, s.Record.Imported...)
	n.GrantLocks()
	if req.ProjectMode != site.ProjectWritable {
		return nil
	}
	return []string{s.Record.Dir(s.Project)}
}

// writableTrees returns the host's directories that the run can write. It records
// all but those of --rw, which may well be the whole home.
func writableTrees(s *site.Site, req *site.Request) (trees []string) {
	if req.ProjectMode == site.ProjectWritable {
		trees = append(trees, s.Project)
		if dotGit := s.Project + "/.git"; !s.Has(dotGit) {
			trees = append(trees, dotGit) // the run can make one
		} else if req.GitWrite && s.GitCommon != "" {
			trees = append(trees, s.GitCommon)
		}
	}
	if home := s.KeptHome; home != "" {
		trees = append(trees, home)
		s.Record.Add(locks.KeptHome, home)
	}
	for _, tree := range trees {
		s.Record.Add(locks.Writable, tree)
	}
	for _, name := range req.Writable {
		trees = append(trees, s.Resolve(s.UserPath(name)).Real)
	}
	return trees
}

// lockOwnSettings is for the user's config and approvals, which may be links into
// a project of dotfiles.
func lockOwnSettings(s *site.Site, n *site.Needs) {
	for _, own := range [][2]string{{"XDG_CONFIG_HOME", "config.toml"}, {"XDG_STATE_HOME", "approvals"}} {
		base := s.Dirs.Base[own[0]]
		if base == "" {
			continue
		}
		file := s.Resolve(base + "/nsrun/" + own[1])
		n.Lock(plan.Because(ownFiles), file.LinkPaths()...)
		if file.Exists() {
			n.Lock(plan.Because(ownFiles), file.Real)
		} else if n.WritableAt(file.Real) != "" && mounts.Within(file.Real, s.Project) {
			n.Notice("create it, and it will be locked", "the command could create %s, which nsrun would take for your own", fault.Word(file.Real))
		}
	}
}

// checkSources defeats a run that loosens a file before it is locked, and puts it
// back once it has been read.
func checkSources(s *site.Site, sources []site.Source) error {
	for _, source := range sources {
		file := s.Resolve(s.UserPath(source.Path))
		if source.Content == nil && !s.Record.Has(locks.Used, file.Real) {
			continue // it may appear
		}
		if now, err := s.Read(file.Real, host.MaxConfig); (err == nil) != (source.Content != nil) || !bytes.Equal(now, source.Content) {
			stale := fault.New("%s is no longer as it was when the policy was read", fault.Word(s.CleanUserPath(source.Path)))
			stale.Errno = unix.ESTALE
			return stale.Fix("try again")
		}
	}
	return nil
}
