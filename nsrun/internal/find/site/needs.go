//go:build linux

package site

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/envpolicy"
	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// Needs gathers what the finders ask for.
type Needs struct {
	plan.Findings
	// Edits are the sandbox's own values and admissions, which the user's follow.
	Edits []envpolicy.Edit
	// Carried lists what is carried or named with a flag, as it was spelled. What of it
	// is in the home gets a link from the fresh one.
	Carried []string
	Exports []Export
	// Advice holds what the user may accept, though it stops no run.
	Advice []Alteration

	site *Site
	// toLock has what [Needs.Lock] was given.
	toLock map[string]plan.Origin
}

// An Alteration is something that a run may have done, and that the user can accept.
type Alteration struct {
	Path, Text string
	// State tells this change of the path from a later one.
	State string
	// Advisory means that it stops no run.
	Advisory bool
	// Accept puts the user's consent in the site's record.
	Accept func()
}

// Outbox is the directory inside from which exports are taken.
const Outbox = "/run/nsrun"

// An Export is a file that the command writes in the Outbox, and that is
// copied to the host afterwards, so that the host's directory stays hidden.
type Export struct {
	Name   string // within the Outbox
	To     string
	Append bool
	// Tree means a directory, of which only new files are copied.
	Tree bool
}

// NewNeeds returns those of a run of args that has asked for nothing yet.
func NewNeeds(s *Site, args []string) *Needs {
	return &Needs{site: s, Findings: plan.Findings{Args: args}, toLock: map[string]plan.Origin{}}
}

// Notice tells the user of a difference, once.
func (n *Needs) Notice(hint, format string, args ...any) {
	notice := plan.Notice{Text: fmt.Sprintf(format, args...), Hint: hint}
	if !slices.Contains(n.Notices, notice) {
		n.Notices = append(n.Notices, notice)
	}
}

// Set gives a variable a value inside.
func (n *Needs) Set(name, value, reason string) {
	n.Edits = append(n.Edits, envpolicy.Edit{Op: envpolicy.Set, Name: name, Value: value, Reason: reason})
}

// Admit lets a variable of the caller's pass.
func (n *Needs) Admit(name, reason string) {
	n.Edits = append(n.Edits, envpolicy.Edit{Op: envpolicy.Admit, Name: name, Reason: reason})
}

// KeepWay recreates the links by which a name reaches its file, wherever
// they would be out of sight.
func (n *Needs) KeepWay(to host.Path, origin plan.Origin) {
	// The way is no part of what a flag or a cache is about.
	origin = plan.Because(origin.Reason())
	for _, dir := range to.Detours {
		if dir != "/" {
			n.Fill(plan.Grant{Path: dir, Access: plan.Dir, Origin: origin})
		}
	}
	for _, link := range to.Links {
		if !mounts.Within(link.Path, "/proc") {
			n.Fill(plan.Grant{Path: link.Path, Access: plan.Link, Source: link.Text, Origin: origin})
		}
	}
}

// ShowFile puts a host file at its own path.
func (n *Needs) ShowFile(file host.Path, access plan.Access, origin plan.Origin) {
	n.KeepWay(file, origin)
	n.Show(plan.Grant{Path: file.Real, Access: access, Origin: origin})
}

// Carry shows name of nsrun's own accord, if it exists and that is safe, and
// reports whether it did.
func (n *Needs) Carry(name string, access plan.Access, why string) bool {
	if !path.IsAbs(name) {
		return false
	}
	file := n.site.Resolve(name)
	if !file.IsDir() && !file.IsFile() || !n.site.Carriable(file) {
		return false
	}
	n.ShowFile(file, access, plan.Because(why))
	n.Carried = append(n.Carried, path.Clean(name))
	return true
}

// Carriable reports whether file may be shown without the user naming it.
// The project's own files are the project's business.
func (s *Site) Carriable(file host.Path) bool {
	_, planted := s.PlantedLink(file)
	return !planted && !mounts.Within(file.Real, s.Project) && !s.TooWide(file.Real)
}

// Visible reports whether a name leads to the same file inside.
func (n *Needs) Visible(file host.Path) bool { return n.HiddenLink(file) == "" && n.Shows(file.Real) }

// HiddenLink returns the first link on the way to file that is missing inside.
func (n *Needs) HiddenLink(file host.Path) string {
	for _, link := range file.Links {
		if g, _ := n.At(link.Path); g.Access != plan.Link && !n.Shows(link.Path) {
			return link.Path
		}
	}
	return ""
}

// HideSecret hides name in the end, if it would show by then.
func (n *Needs) HideSecret(name, why string) {
	if !path.IsAbs(name) {
		return
	}
	if file := n.site.Resolve(name); file.Exists() && !mounts.Within(file.Real, n.site.Project) && !n.site.TooWide(file.Real) {
		n.Mask(plan.Grant{Path: file.Real, Access: plan.Hide, Origin: plan.Because(why)})
	}
}

// Cover hides a host directory and its aliases behind empty writable ones.
func (n *Needs) Cover(dir host.Path, mode uint32, why string) {
	if n.Fill(plan.Grant{Path: dir.Real, Access: plan.Cover, Mode: mode, Origin: plan.Because(why)}) {
		n.HideAliases(dir.Real)
	}
	n.KeepWay(dir, plan.Because(why))
}

// HideAliases hides the other paths at which bind mounts show name.
func (n *Needs) HideAliases(name string) {
	for _, alias := range n.site.Mounts.Aliases(name) {
		if plan.IsSystemPath(alias) {
			continue
		}
		access := plan.Hide
		if n.site.Resolve(alias).IsDir() {
			access = plan.Cover
		}
		n.Fill(plan.Grant{Path: alias, Access: access, Origin: plan.Because("another view of " + name)})
	}
}

// Limits on what one run copies.
const (
	maxCopy        = 64 << 20
	maxCopiedFiles = 10_000
)

// A Copier makes the content of files a part of the plan, so that the command gets
// plain ones that it may rename and replace.
type Copier struct {
	needs        *Needs
	origin       plan.Origin
	bytes, files int
}

// NewCopier returns one whose files count towards one limit.
func NewCopier(n *Needs, origin plan.Origin) *Copier { return &Copier{needs: n, origin: origin} }

// Copy has a file or directory appear at to.
func (c *Copier) Copy(from host.Path, to string) error {
	s := c.needs.site
	tooMuch := fault.New("--copy: more than %d MiB or %d files at %s", maxCopy>>20, maxCopiedFiles, fault.Word(from.Real)).Fix("use --cow, which copies nothing")
	if c.files++; c.files > maxCopiedFiles {
		return tooMuch
	}
	m := plan.Grant{Path: to, Mode: from.Mode&0o777 | 0o600, Origin: c.origin}
	if !from.IsDir() {
		data, err := s.Read(from.Real, int64(maxCopy-c.bytes))
		switch {
		case errors.Is(err, unix.EFBIG):
			return tooMuch
		case to == s.HomeDir:
			return fault.New("--copy: a file cannot replace the home").Fix("give the destination a name")
		case err != nil:
			return Refusal(plan.Copy, from.Real, err).Fix("name a regular file or directory that you can read")
		}
		c.bytes += len(data)
		m.Access, m.Data = plan.File, data
		c.needs.Add(m)
		return nil
	}
	if old, _ := c.needs.At(to); old.Access == plan.Link || old.Access == plan.File {
		c.needs.Remove(to)
	}
	m.Access, m.Mode = plan.Dir, m.Mode|0o700
	c.needs.Add(m)
	for _, entry := range s.List(from.Real) {
		name := from.Real + "/" + entry.Name()
		switch child := s.Resolve(name); {
		case s.Hidden.Holder(name).Path == name || slices.ContainsFunc(c.needs.Masks(), func(m plan.Grant) bool { return m.Path == name }):
		case len(child.Links) > 0:
			c.needs.Add(plan.Grant{Path: to + "/" + entry.Name(), Access: plan.Link, Source: child.Links[0].Text, Origin: c.origin})
		case child.IsDir() || child.IsFile():
			if err := c.Copy(child, to+"/"+entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}
