//go:build linux

// Package check refuses a request that is malformed or contradicts itself, before any finder sees it.
package check

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/network/netrule"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// Request checks all of one but its network.
func Request(p *site.Request) error {
	return cmp.Or(
		limits(p), ignores(p.IgnoreLeaks), arguments(p.Setup),
		OneOf("project-mode", p.ProjectMode, site.ProjectWritable, site.ProjectReadOnly, site.ProjectCopy, site.ProjectNone),
		OneOf("cache", p.Cache, plan.CacheShared, plan.CachePrivate, plan.CacheCold),
		project(p), variables(p), sources(p), arguments(p.Args),
	)
}

// OneOf accepts the zero value and those listed.
func OneOf[T ~string](flag string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fault.Setting(flag, "", "--%s has no mode %s", flag, fault.Word(string(value))).Fix("use one of: %s", strings.Join(names, ", "))
}

func project(p *site.Request) error {
	switch {
	case p.ProjectMode == site.ProjectNone && p.Project != "":
		return fault.Setting("project", "", "--project contradicts --project-mode none").Fix("drop one of them")
	case p.GitWrite && (p.ProjectMode == site.ProjectNone || p.ProjectMode == site.ProjectReadOnly):
		return fault.Setting("git-write", "", "--git-write contradicts --project-mode %s", p.ProjectMode).Fix("drop one of them")
	}
	return Name(p.Name)
}

// Name checks that of a sandbox or a copy.
func Name(name string) error {
	const longest = 64
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	if utf8.RuneCountInString(name) > longest || strings.ContainsFunc(name, odd) || strings.HasPrefix(name, "-") {
		return fault.Setting("name", "", "--name %s is not a name", fault.Word(name)).
			Fix("use up to %d letters, digits, dots, dashes and underscores, and no dash at the start", longest)
	}
	return nil
}

func variables(p *site.Request) error {
	for _, edit := range p.Env {
		if err := edit.Validate(); err != nil {
			return fault.New("%v", err).Fix("write NAME, 'PREFIX_*' or NAME=VALUE")
		}
	}
	return nil
}

func sources(p *site.Request) error {
	for _, source := range p.Sources {
		if len(source.Content) > host.MaxConfig {
			return fault.New("the policy's source %s is larger than 1 MiB", fault.Word(source.Path)).Fix("shorten it")
		}
	}
	return nil
}

func arguments(args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return fault.New("an argument holds a NUL byte").Fix("pass binary data on standard input")
	}
	return nil
}

func limits(p *site.Request) error {
	const leastTmp, mostProcs = 1 << 20, 4_000_000
	const leastMemory, leastCPUs, mostCPUs = 4 << 20, 0.01, 100_000
	switch {
	case p.MaxMemory != 0 && p.MaxMemory < leastMemory:
		return fault.Setting("max-memory", "", "--max-memory is %d bytes, in which nothing can start", p.MaxMemory).Fix("give at least 4M; 0 means no limit")
	case p.MaxCPUs != 0 && !(p.MaxCPUs >= leastCPUs && p.MaxCPUs <= mostCPUs):
		return fault.Setting("max-cpus", "", "--max-cpus %v is out of range", p.MaxCPUs).Fix("give from %v to %d; 0 means no limit", leastCPUs, mostCPUs)
	case p.Timeout < 0 || p.Timeout > 100_000*time.Hour:
		return fault.Setting("timeout", "", "--timeout %v is out of range", p.Timeout).Fix("write it as 90s or 10m; 0 means no limit")
	case p.MaxProcs < 0 || p.MaxProcs > mostProcs:
		return fault.Setting("max-procs", "", "--max-procs %d is out of range", p.MaxProcs).Fix("give at most %d; 0 means no limit", mostProcs)
	case p.TmpSize != 0 && p.TmpSize < leastTmp:
		return fault.Setting("tmp-size", "", "--tmp-size is %d bytes, less than the sandbox's own files need", p.TmpSize).Fix("give at least 1M")
	}
	return nil
}

func ignores(patterns []string) error {
	for _, pattern := range patterns {
		known := slices.ContainsFunc([]string{"~/", "/", site.IgnoreProcess, site.IgnoreNet}, func(prefix string) bool { return strings.HasPrefix(pattern, prefix) })
		if _, err := path.Match(pattern, ""); err != nil || !known || path.Clean(pattern) == "~" {
			return fault.Setting("ignore-leaks", pattern, "ignore-leaks: %s is not a pattern", fault.Word(pattern)).Fix("write ~/PATH, process:NAME, net:HOST or net:ADDRESS:PORT, where * stands for any part of a name")
		}
	}
	return nil
}

// WithoutNamespaces refuses each setting that only they can keep.
func WithoutNamespaces(p *site.Request, trace bool) error {
	const noMounts, noNetwork = "it needs mounts", "it needs a network of its own"
	mapped := func(port netrule.PortMap) bool { return port.Host != port.Inside }
	first := func(list []string) string { return cmp.Or(list...) }
	for _, setting := range []struct {
		given            bool
		flag, value, why string
	}{
		{p.Agent != "", "agent", p.Agent, "it needs mounts and a network of its own"},
		{p.ProjectMode == site.ProjectCopy, "project-mode", string(site.ProjectCopy), noMounts},
		{len(p.CopyOnWrite) > 0, "cow", first(p.CopyOnWrite), noMounts},
		{len(p.Tmp) > 0, "tmpfs", first(p.Tmp), noMounts},
		{p.SameHome, "same-home", "", noMounts},
		{p.Nested, "nested", "", "Landlock forbids mounts"},
		{p.TmpSize != 0, "tmp-size", "", noMounts},
		{p.MaxProcs != 0, "max-procs", "", "the kernel would count your other processes too"},
		{len(p.Reach.Secrets) > 0, "secret", "", noNetwork},
		{p.Reach.Logins, "registry-logins", "", noNetwork},
		{slices.ContainsFunc(p.Reach.HostPorts, mapped), "host-port", "", "the ports are the host's, and cannot have other numbers"},
		{slices.ContainsFunc(p.Reach.Publish, mapped), "publish", "", "the ports are the host's, and cannot have other numbers"},
		{trace, "trace", "", "a process can have only one listener for its system calls"},
	} {
		if setting.given {
			return plan.CannotKeep(setting.flag, setting.value, setting.why)
		}
	}
	return nil
}
