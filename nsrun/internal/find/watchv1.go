//go:build linux

package find

import (
	"path"
	"slices"
	"strings"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// checkFirstRelease stops a run whose sandbox a run of the first release may have widened.
func checkFirstRelease(s *site.Site, req *site.Request) error {
	var texts []string
	for _, a := range pendingInFirstRelease(s, req) {
		texts = append(texts, a.Text)
	}
	if len(texts) == 0 {
		return nil
	}
	return fault.New("%s", strings.Join(slices.Compact(texts), "; ")).
		Fix("put it back as it was; or, if you agree to the change, run nsrun config trust here, with the same flags")
}

// pendingInFirstRelease returns what runs of the first release changed of this sandbox's grounds.
func pendingInFirstRelease(s *site.Site, req *site.Request) (list []site.Alteration) {
	for _, m := range s.Record.Pending {
		if !dependsOn(s, req, m) {
			continue
		}
		now, change := m.Observe(s.Files), " changed while a run could write it"
		switch {
		case m.Kind == locks.Top:
			now, _ = s.FindProject(m.Path, m.State)
			m.State, change = m.Path, " stopped being a project of its own while a run could change it"
		case now == "":
			change = " was removed while a run could write it"
		}
		if now != m.State {
			list = append(list, site.Alteration{Path: m.Path, Text: fault.Word(m.Path) + change, State: now, Accept: func() { s.Record.Add(locks.Settled, m.Key) }})
		} else if !m.Running {
			s.Record.Add(locks.Settled, m.Key)
		}
	}
	slices.SortFunc(list, func(a, b site.Alteration) int { return strings.Compare(a.Path, b.Path) })
	return list
}

func dependsOn(s *site.Site, req *site.Request, m locks.Mark) bool {
	if m.Kind == locks.Top {
		return req.Project == "" && mounts.Within(s.Dir, m.Path)
	}
	names := slices.Concat(req.Hide, req.ReadOnly, req.CopyOnWrite, req.Tmp, []string{s.Project + "/.git"})
	for _, source := range req.Sources {
		names = append(names, source.Path)
	}
	// A shell may have come to the working directory by a link in a policy's place.
	if len(req.Sources) > 0 && path.Base(m.Path) == host.ConfigName && mounts.Within(path.Clean(s.SpelledDir), path.Dir(m.Path)) {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return mounts.Within(s.CleanUserPath(name), m.Path) || slices.Contains(s.Resolve(s.UserPath(name)).LinkPaths(), m.Path)
	})
}
