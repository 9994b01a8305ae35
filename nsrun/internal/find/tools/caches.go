//go:build linux

package tools

import (
	"strconv"
	"time"

	"github.com/nsrun/nsrun/nsrun/internal/find/toolchain"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

func (t *Tools) addCache(c toolchain.Cache) {
	s, n := t.site, t.needs
	name := t.OnHost(c.Path)
	if name == "" {
		return
	}
	dir := s.Resolve(name)
	// Where the host shows, a missing directory cannot be mounted on.
	if !s.Carriable(dir) || !dir.IsDir() && (dir.Exists() || n.Shows(dir.Real)) {
		return
	}
	kept := s.Dirs.CacheStore().Of(s.Project)
	choices := plan.Cache{Name: c.Name, Path: dir.Real, Overlayable: s.CanOverlay(dir), Layer: kept.Layer(c.Name, dir.Real), Private: kept.Private(c.Name)}
	mode := t.req.Cache
	switch installed := c.Installed && dir.IsDir(); {
	case installed && (mode == plan.CacheCold || !choices.Overlayable):
		t.carryScratch(name, c.Name+" programs; writes are discarded")
		return
	case installed:
		mode = plan.CacheShared
	case mode != plan.CacheCold && c.PrivateIf != "" && len(s.MatchesIn(dir.Real, c.PrivateIf)) > 0:
		mode = plan.CachePrivate
	}
	g := choices.Grant(mode, s.Kernel)
	if c.Installed && g.Access == plan.Layered {
		g.Fallback = plan.Read
	}
	if c.GoResults && g.Access == plan.Layered {
		// That takes 256 calls, which need not hold up the other finders.
		found := goCache{dir.Real, make(chan time.Time, 1)}
		if !t.req.Survey {
			go func() { found.lastChange <- host.LastChange(found.dir) }()
		}
		t.goCaches = append(t.goCaches, found)
	}
	n.KeepWay(dir, g.Origin)
	n.Add(g)
	n.Carried = append(n.Carried, name)
}

// A goCache is a build cache of Go's that the host's shows in.
type goCache struct {
	dir        string
	lastChange chan time.Time
}

// SeparateGoResults keeps test results cached outside from counting inside,
// even for a command that replaces the marker in GODEBUG: all that is as old
// as the host's last write has expired.
func (t *Tools) SeparateGoResults() {
	for _, c := range t.goCaches {
		if g, _ := t.needs.At(c.dir); g.Access != plan.Layered || g.Origin.Cache == "" {
			continue // a flag has taken the cache's place
		}
		add := func(name string, value int64, why string) {
			t.needs.Add(plan.Grant{Path: c.dir + "/" + name, Access: plan.File, Data: []byte(strconv.FormatInt(value, 10) + "\n"), Origin: plan.Because(why)})
		}
		add("trim.txt", t.site.Now.Truncate(time.Hour).Unix(), "stops Go from trimming the host's entries away")
		if t.req.Survey {
			add("testexpire.txt", t.site.Now.UnixNano(), "has Go run every test, so that its leaks show")
		} else if changed := <-c.lastChange; !changed.IsZero() {
			// File times lag the clock that Go stamps its entries with.
			add("testexpire.txt", changed.Add(20*time.Millisecond).UnixNano(), "expires test results cached outside")
		}
	}
}
