//go:build linux

package tools

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/nsrun/nsrun/envpolicy"
	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/toolchain"
	"github.com/nsrun/nsrun/nsrun/internal/find/toolconfig"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// generated is the filtered copy of one settings file.
type generated struct {
	toolconfig.Output
	template string // empty if no copy is to be placed
	original string // empty if there is none
}

func (t *Tools) readConfigs(tool toolchain.Tool) (list []generated) {
	if tool.Name == "git" {
		return t.ensureGitIdentity(t.readGitConfigs(tool))
	}
	return t.readAll(tool)
}

func (t *Tools) readAll(tool toolchain.Tool) (list []generated) {
	used := sync.OnceValue(func() bool { return t.inUse(tool) })
	for _, config := range tool.Configs {
		if config.Command != "" && !t.installed(config.Command) || config.IfUsed && !used() {
			continue
		}
		names := t.matches(config.Path)
		if strings.HasPrefix(config.Path, "../") {
			slices.Reverse(names) // the nearest wins
		}
		for _, name := range names {
			if file, ok := t.readConfig(tool.Name, config, name); ok {
				list = append(list, file)
			}
		}
	}
	return list
}

// readGitConfigs lets GIT_CONFIG_GLOBAL replace the usual files, as git does.
func (t *Tools) readGitConfigs(tool toolchain.Tool) (list []generated) {
	name, replaced := t.site.Vars["GIT_CONFIG_GLOBAL"]
	if !replaced {
		return t.readAll(tool)
	}
	for _, config := range tool.Configs {
		t.needs.HideSecret(t.OnHost(config.Path), "git settings that GIT_CONFIG_GLOBAL replaces")
	}
	if file, ok := t.readConfig(tool.Name, toolchain.Config{Path: "~/.gitconfig", Filter: toolconfig.Git}, t.site.Absolute(name)); ok {
		list = append(list, file)
	}
	return list
}

func (t *Tools) readConfig(tool string, config toolchain.Config, name string) (generated, bool) {
	// A file that a run could have written stays the tool's own business.
	file := t.site.Resolve(name)
	if !file.IsFile() || !t.site.Hidden.Shows(file.Real) {
		return generated{}, false
	}
	if link, planted := t.site.PlantedLink(file); planted {
		t.noteDistrust(tool, link, "the link")
		return generated{}, false
	}
	if len(file.Links) > 0 && !mounts.Within(path.Clean(name), t.site.Project) {
		t.useSettings(file)
	}
	out, err := t.filter(tool, config.Filter, name)
	if out.Unchanged {
		return generated{}, false
	}
	if err != nil {
		t.withhold(Withheld{Tool: tool, File: file.Real})
	} else {
		t.withhold(Withheld{Tool: tool, File: file.Real, Keys: append([]string{}, slices.Compact(slices.Sorted(slices.Values(out.Withheld)))...)})
	}
	if (err != nil || len(out.Unexpanded) > 0) && !t.vars.reported[file.Real] && !t.passedWhole(file) {
		t.vars.reported[file.Real] = true
		if flag := t.wholeConfigFlag(config, name); err != nil {
			t.needs.Notice("repair it, or pass it whole with "+flag, "%s runs without its settings in %s: %v", tool, fault.Word(name), err)
		} else {
			t.needs.Notice("write the value out, or pass its variable with --env and the file with "+flag,
				"%s runs without %s in %s: it refers to a variable that is unset, looks secret or cannot be expanded", tool, listKeys(out.Unexpanded), fault.Word(name))
		}
	}
	if t.site.RunsMayHaveWritten(file.Real) {
		t.noteDistrust(tool, file.Real, "the paths, registries, variables and includes in")
		out.Paths, out.Mentions, out.URLs, out.Values = nil, nil, nil, nil
	}
	template := config.Path
	if strings.Contains(template, "*") {
		out.Values = nil
	}
	if head, _, _ := strings.Cut(template, "/"); head == ".." {
		template = name
	} else if strings.Contains(template, "*") {
		template = head + strings.TrimPrefix(name, t.OnHost(head))
	}
	if err != nil && len(out.Data) == 0 && tool != "git" {
		template = "" // to some tools an empty file is an error
	}
	for _, url := range out.URLs {
		t.Servers = append(t.Servers, plan.Server{URL: url, Why: "named in " + tool + "'s settings"})
	}
	for key, value := range out.Values {
		if !config.Fallback || t.vars.configured[key] == "" {
			t.vars.configured[key] = value
			if t.vars.roots[key] != nil {
				clear(t.vars.dirs)
			}
		}
	}
	return generated{Output: out, template: template, original: file.Real}, true
}

// noteDistrust tells of settings that are left out because a run in another
// project could have written them, as in a repository of dotfiles.
func (t *Tools) noteDistrust(tool, name, what string) {
	tree := t.site.WrittenElsewhere(name)
	if tree == "" {
		return
	}
	hint := "if it is yours, point at where it leads instead"
	if !t.site.IsLink(name) {
		hint = t.needs.OfferToLock(name, tree)
	}
	t.needs.Notice(hint, "%s runs without %s %s, which a run in %s could have written", tool, what, fault.Word(name), fault.Word(tree))
}

func listKeys(keys []string) string {
	if len(keys) > 1 {
		return fmt.Sprintf("%s (and %d more)", fault.Word(keys[0]), len(keys)-1)
	}
	return fault.Word(keys[0])
}

// passedWhole reports whether a flag names the original of a settings file.
func (t *Tools) passedWhole(file host.Path) bool {
	names := slices.Concat(t.req.ReadOnly, t.req.Writable)
	for _, job := range t.req.Copies {
		names = append(names, job.From)
	}
	return slices.ContainsFunc(names, func(name string) bool { return t.site.Resolve(t.site.UserPath(name)).Real == file.Real })
}

// wholeConfigFlag returns the flag that puts the original where its tool looks.
func (t *Tools) wholeConfigFlag(config toolchain.Config, name string) string {
	switch base, rest := split(config.Path); {
	case base != "~":
		return "--ro " + fault.Word(name)
	case name != t.OnHost(config.Path):
		return "--copy " + fault.Word(name+":"+rest)
	}
	return "--copy " + fault.Word(name)
}

// lookupForConfig returns a variable that a settings file refers to, unless its
// name looks secret: those are the names that an admitted pattern never matches.
func (t *Tools) lookupForConfig(name string) (value string, set, allowed bool) {
	if value, set = t.site.Vars[name]; !set {
		return "", false, true
	}
	_, allowed = envpolicy.Build([]string{name + "=" + value}, envpolicy.Edit{Op: envpolicy.Admit, Name: name + "*"}).Lookup(name)
	return value, true, allowed
}

func (t *Tools) filter(tool string, filter toolconfig.Filter, name string) (toolconfig.Output, error) {
	data, err := t.site.Read(t.site.Resolve(name).Real, host.MaxConfig)
	if err != nil {
		return toolconfig.Output{}, err
	}
	include := func(name string) ([]byte, error) {
		file := t.site.Resolve(name)
		link, planted := t.site.PlantedLink(file)
		if !planted && (len(file.Links) > 0 || mounts.Within(file.Real, t.site.Project)) {
			t.useSettings(file)
		}
		if planted || t.site.RunsMayHaveWritten(file.Real) {
			t.noteDistrust(tool, cmp.Or(link, file.Real), "the included")
			return nil, nil
		}
		return t.site.Read(file.Real, host.MaxConfig)
	}
	in := toolconfig.Input{Path: name, Data: data, Home: t.site.RealHome, Read: include}
	in.Real = func(name string) string { return t.site.Resolve(name).Real }
	// Through a file that it can write, a run could read the caller's variables.
	if !t.site.RunsMayHaveWritten(t.site.Resolve(name).Real) {
		in.Lookup = t.lookupForConfig
	}
	return filter(in)
}

// ensureGitIdentity lets fixtures commit for a user who has no identity. The
// stand-in goes first, so that any part that the user has set wins.
func (t *Tools) ensureGitIdentity(list []generated) []generated {
	if t.vars.configured["user.name"] != "" && t.vars.configured["user.email"] != "" {
		return list
	}
	if len(list) == 0 {
		list = []generated{{template: "~/.gitconfig"}}
	}
	env := t.site.Vars
	name, email := cmp.Or(env["GIT_AUTHOR_NAME"], env["GIT_COMMITTER_NAME"]), cmp.Or(env["GIT_AUTHOR_EMAIL"], env["GIT_COMMITTER_EMAIL"])
	t.InventedIdentity = name+t.vars.configured["user.name"] == "" || email+t.vars.configured["user.email"] == ""
	list[0].Data = slices.Concat(toolconfig.GitIdentity(name, email), list[0].Data)
	return list
}

func (t *Tools) placeConfigs(tool toolchain.Tool, list []generated) {
	reason := tool.Name + " settings without secrets"
	for _, config := range list {
		target := t.inside(config.template)
		// In a cache or a toolchain, the fresh home has only a link.
		if name := t.OnHost(config.template); slices.ContainsFunc(t.needs.Carried, func(dir string) bool { return mounts.Within(name, dir) }) {
			target = t.site.Resolve(name).Real
		}
		t.placeFile(target, config.Data, reason)
		for name, data := range config.Beside {
			t.placeFile(path.Dir(target)+"/"+name, data, reason)
		}
		t.maskConfig(config, reason)
		for _, name := range config.Paths {
			t.carryNamed(name, "named in "+tool.Name+"'s settings")
		}
		for _, m := range config.Mentions {
			t.addMention(mention{m, tool, config.original})
		}
	}
}

// maskConfig puts the copy in the original's place, should that show.
func (t *Tools) maskConfig(config generated, reason string) {
	if _, here := t.site.ExposedRoot(config.original); config.original != "" && !here {
		t.needs.Mask(plan.Grant{Path: config.original, Access: plan.File, Data: config.Data, Origin: plan.Because(reason)})
	}
}

// placeFile writes a file where the sandbox has a directory of its own.
func (t *Tools) placeFile(target string, data []byte, reason string) {
	if target != "" && !t.needs.Holder(target).ShowsHost() {
		t.needs.Add(plan.Grant{Path: target, Access: plan.File, Data: data, Mode: 0o600, Origin: plan.Because(reason)})
	}
}

// useSettings is use for a tool's settings, unless a run may have written them already.
func (t *Tools) useSettings(file host.Path) {
	if t.site.Record.Holder(locks.Writable, file.Real) == "" {
		t.needs.Use(file)
	}
}
