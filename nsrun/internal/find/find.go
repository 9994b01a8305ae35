//go:build linux

// Package find reads the host and says what a run needs of it. Each finder is a
// function from the site to what it adds to the needs. None changes anything or
// starts a program.
package find

import (
	"iter"

	"github.com/nsrun/nsrun/nsrun/internal/find/agent"
	"github.com/nsrun/nsrun/nsrun/internal/find/differences"
	"github.com/nsrun/nsrun/nsrun/internal/find/environment"
	"github.com/nsrun/nsrun/nsrun/internal/find/gotest"
	"github.com/nsrun/nsrun/nsrun/internal/find/repo"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/find/tools"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/network/secrets"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/cache"
	"github.com/nsrun/nsrun/nsrun/internal/state/changes"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// A Result is a plan, and what it needs of the stores.
type Result struct {
	plan.Plan
	// Trust is for the network's sites, and nil without any.
	Trust *secrets.Trust
	// KeptHome is the host's directory for the home, if that is kept. HomeDir is where
	// it appears.
	KeptHome, HomeDir string
	Caches            cache.Needs
	Changes           changes.Needs
	// Record is to be saved before the command starts. RecordDirs are the parts of it
	// that tell of files which other runs come to use.
	Record     *locks.Record
	RecordDirs []string
	Exports    []site.Export
	// Name is what the sandbox can be joined by, through StateDir.
	Name, StateDir string
	Withheld       []tools.Withheld
	GoTest         gotest.Package
	Observation
}

// Plan runs the finders, and plans what they found.
//
// A finder sees the grants of those before it. They go from what every sandbox has to
// what the user asked for, since at one path the later grant wins.
func Plan(req site.Request, facts *host.Facts) (*Result, error) {
	coder, err := agent.Named(req.Agent)
	if err != nil {
		return nil, err
	}
	s, n, err := findSite(&req, facts)
	if err != nil {
		return nil, err
	}
	r := &Result{Record: s.Record, Name: req.Name, StateDir: s.Dirs.Caches.Real}
	if r.Changes, err = grantProject(s, n, &req); err != nil {
		return nil, err
	}
	if err := checkFirstRelease(s, &req); err != nil {
		return nil, err
	}
	if err := checkSources(s, req.Sources); err != nil {
		return nil, err
	}
	grantRunnerTools(s, n)
	gitSettings := repo.GuardLiveState(s, n, req.ProjectMode)
	freezeDatabases := findDatabases(s, req.ProjectMode)
	if err := hideStores(s, n); err != nil {
		return nil, err
	}
	if req.KeepHome, err = coder.Home(s, req.KeepHome); err != nil {
		return nil, err
	}
	if err := keepHome(s, n, req.KeepHome); err != nil {
		return nil, err
	}
	toolchains := tools.Find(s, n, &req)
	if req.Landlock {
		toolchains.WithoutMounts()
		n.Set("NSRUN_STATE_DIR", "/run/nsrun-state", "for an nsrun inside, as /var/tmp is hidden")
	}
	coder.Grant(s, n, req.Nested)
	r.GoTest = gotest.GrantBuildDir(s, n)
	env, err := environment.Build(s, n, &req, toolchains)
	if err != nil {
		return nil, err
	}
	if req.Reach.Secrets, err = coder.Secrets(n, req.Reach, func(name string) string { return chosen(s, env, name) }); err != nil {
		return nil, err
	}
	toolchains.CarryPath(env.Trusted("PATH"), req.Args)

	if err := grantFlags(s, n, &req); err != nil {
		return nil, err
	}
	if err := grantReach(s, n, req.Devices, req.Sockets, !req.Landlock && !s.Kernel.RefusesSockets(req.Nested)); err != nil {
		return nil, err
	}
	guardOwnFiles(s, n)
	toolchains.ServeGit()
	if err := fillHome(s, n, req.Copies); err != nil {
		return nil, err
	}
	if err := gotest.StageOutputs(s, n); err != nil {
		return nil, err
	}

	// The rest only looks at what will be visible and writable, or protects more.
	r.Observation = observe(s, n, &req, toolchains)
	findResolution(s, n, req.Reach, env, toolchains.Servers)
	toolchains.NoticeMentions()
	if r.Trust, err = findCredentials(s, n, req.Reach, env, toolchains.Servers); err != nil {
		return nil, err
	}
	differences.Notice(s, n, req.Args, env.UserEdits)
	r.RecordDirs = lockPolicies(s, n, &req)
	repo.WarnOfTokens(n, gitSettings)
	freezeDatabases(n)
	repo.GrantScratch(s, n)
	n.Memory = s.MemoryLimit()
	toolchains.SeparateGoResults()

	r.KeptHome, r.HomeDir, r.Exports = s.KeptHome, s.HomeDir, n.Exports
	r.Withheld = toolchains.Withheld()
	r.Caches = cache.Needs{Store: s.Dirs.CacheStore(), Project: s.Project, DiskScratch: !s.Kernel.MemoryHoldsLayers}
	n.Own = ownValues(n)
	if r.Plan, err = plan.Build(req.Policy, s.Site, &n.Findings, s.Kernel); err == nil && r.Floor != nil {
		r.relocate()
	}
	return r, err
}

// findSite covers the host and finds the project. It puts what the request's patterns
// match in their place.
func findSite(req *site.Request, facts *host.Facts) (*site.Site, *site.Needs, error) {
	if err := req.CheckSize(); err != nil {
		return nil, nil, err
	}
	s, n, err := coverSite(req, facts)
	if err != nil {
		return nil, nil, err
	}
	if req.Hide, err = expandPatterns(s, req.Hide); err != nil {
		return nil, nil, err
	}
	if err := req.CheckSize(); err != nil {
		return nil, nil, err
	}
	if err := n.CheckWayHere(); err != nil {
		return nil, nil, err
	}
	return s, n, site.ChooseProject(s, n, req)
}

func coverSite(req *site.Request, facts *host.Facts) (*site.Site, *site.Needs, error) {
	s, err := site.New(facts, req.SameHome)
	if err == nil && req.Landlock {
		err = withoutMounts(s)
	}
	if err != nil {
		return nil, nil, err
	}
	n := site.NewNeeds(s, req.Args)
	coverHost(s, n, req.Nested || req.Landlock)
	return s, n, nil
}

// Project returns the project that a run of req would have, at much less cost than
// a plan. It refuses nothing that only bears on a run.
func Project(req site.Request, facts *host.Facts) (string, error) {
	s, n, err := coverSite(&req, facts)
	if err != nil {
		return "", err
	}
	err = site.ChooseProject(s, n, &req)
	return s.Project, err
}

// Joinable lists the projects whose sandboxes a command may join, the likeliest first: the
// working directory, the project around it, and none.
func Joinable(req site.Request, facts *host.Facts) iter.Seq[string] {
	return func(yield func(string) bool) {
		if req.Project == "" && !yield(facts.Dir) {
			return
		}
		if project, err := Project(req, facts); err != nil || yield(project) {
			yield("")
		}
	}
}

// Review returns what the user can accept, and a record that has the request's
// sources as used. The rest of the request need not be in order.
func Review(req site.Request, facts *host.Facts) ([]site.Alteration, *locks.Record, error) {
	s, n, err := coverSite(&req, facts)
	if err != nil {
		return nil, nil, err
	}
	// These gather the advice. What they refuse, a start will refuse too.
	if site.ChooseProject(s, n, &req) == nil {
		if _, err := grantProject(s, n, &req); err == nil {
			tools.Find(s, n, &req)
		}
	}
	useSources(s, n, req.Sources)
	return append(pendingInFirstRelease(s, &req), n.Advice...), s.Record, nil
}
