package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nsrun/nsrun/cmd/nsrun/internal/option"
	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun"
)

// A Standing is how far a file is trusted, in words that follow its name.
type Standing string

// The standings. Only the first three let a file widen the sandbox.
const (
	Users        Standing = "is yours"
	Approved     Standing = "is approved"
	ApprovedOnce Standing = "is approved by --trust-config"

	Tight Standing = "only tightens"
	// Outside stops a run. Ignoring its keys would not be safe: ro and tmpfs also
	// serve to protect, and a run can move the project's top by planting a .git.
	Outside Standing = "is outside the project, so it may only tighten"

	Unapproved Standing = "is not approved"
	Changed    Standing = "has changed since it was approved"
	Redirected Standing = "names a path that leads elsewhere than when it was approved"
)

// Pending reports whether the file must be approved before a run can start.
func (s Standing) Pending() bool { return s == Unapproved || s == Changed || s == Redirected }

// A Config is what the files add up to.
type Config struct {
	Files []*File
	// Settings has no widening entry of a file that is not trusted.
	Settings option.Settings
	// Notices tell what was ignored.
	Notices []string

	flags option.Settings
	site  *site
}

// Load reads the files that apply to a run with these flags.
func Load(flags option.Settings) (*Config, error) {
	c := &Config{flags: flags}
	if flags.NoConfig {
		if len(flags.Profiles) > 0 {
			return nil, &option.Error{Cause: "--profile contradicts --no-config", Hint: "drop one of them"}
		}
		return c, nil
	}
	var err error
	if c.site, err = newSite(flags); err != nil {
		return nil, err
	}
	for _, step := range []func() error{c.read, c.checkProfiles, c.combine, c.guard} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Config) read() error {
	f, err := readUserFile()
	if err != nil {
		return err
	}
	if f == nil {
		c.rely(userFile(), nil)
	} else {
		c.rely(f.Path, f.content)
		f.Standing, c.Files = Users, []*File{f}
		f.Entries = append(f.Entries, c.hidesHere(f)...)
	}
	for _, dir := range c.site.dirs {
		name := filepath.Join(dir, Name)
		var content []byte
		switch info, err := os.Lstat(name); {
		case absent(name, err):
		case err != nil:
			return unreachable(err)
		case strangers(info, dir):
			c.Notices = append(c.Notices, "ignored "+name+", which another user left in a shared directory")
			continue
		default:
			if f, err = readFile(name, name, info); err != nil {
				return err
			}
			c.Files, content = append(c.Files, f), f.content
		}
		if !c.flags.TrustConfig || !c.site.inProject(name) {
			c.rely(name, content)
		}
	}
	return nil
}

// rely tells the library what the settings rest on, so that it can refuse them if
// a run has changed that. Content is nil for what is absent.
func (c *Config) rely(name string, content []byte) {
	if name != "" {
		c.Settings.Policy.Sources = append(c.Settings.Policy.Sources, nsrun.Source{Path: name, Content: content})
	}
}

// hidesHere repeats each relative hide of the user's file for the working
// directory and those above it. The project's top would not do, as a run can move
// that by planting a marker.
func (c *Config) hidesHere(f *File) (more []Entry) {
	realHome, _ := resolve(home())
	for _, e := range f.active(c.flags.Profiles) {
		if e.Option.Name != "hide" || e.local == "" {
			continue
		}
		for _, dir := range c.site.dirs {
			if mounts.Within(realHome, dir) {
				continue
			}
			here := *e
			here.path = filepath.Join(dir, e.local)
			if here.Value = here.path; here.skipped() {
				c.rely(here.path, nil)
			} else {
				more = append(more, here)
			}
		}
	}
	return more
}

func (c *Config) checkProfiles() error {
	var known []string
	for _, f := range c.Files {
		known = append(known, f.Profiles...)
	}
	slices.Sort(known)
	for _, name := range c.flags.Profiles {
		if slices.Contains(known, name) {
			continue
		}
		hint := "the profiles are: " + strings.Join(slices.Compact(known), ", ")
		if len(known) == 0 {
			hint = "no config file has any; add a table [profile.NAME] to " + Name
		}
		return &option.Error{Cause: fmt.Sprintf("there is no profile %q", name), Hint: hint}
	}
	return nil
}

func (c *Config) combine() (err error) {
	for _, f := range c.Files {
		// A file is judged against the earlier ones, so its own profile may relax
		// its own limit.
		for i, e := range f.Entries {
			f.Entries[i].Widens = !e.Option.Tightens(c.Settings, e.Value)
		}
		active := f.active(c.flags.Profiles)
		if f.Standing != Users {
			if f.Standing, err = c.judge(f, active); err != nil {
				return err
			}
		}
		if err := c.apply(f, active); err != nil {
			return err
		}
	}
	return nil
}

// active returns the entries of the top level and then of each profile.
func (f *File) active(profiles []string) (active []*Entry) {
	order := append([]string{""}, profiles...)
	for n, profile := range order {
		for i := range f.Entries {
			if f.Entries[i].Profile == profile && slices.Index(order, profile) == n {
				active = append(active, &f.Entries[i])
			}
		}
	}
	return active
}

func (c *Config) judge(f *File, active []*Entry) (Standing, error) {
	switch {
	case !slices.ContainsFunc(active, func(e *Entry) bool { return e.Widens }):
		return Tight, nil
	case !c.InProject(f):
		if _, err := c.site.project(); err != nil && c.flags.Policy.ProjectMode != nsrun.ProjectNone {
			return Outside, err
		}
		return Outside, nil
	case c.flags.TrustConfig:
		return ApprovedOnce, nil
	}
	return c.lookUp(f)
}

// InProject reports whether f is one of the project's own files.
func (c *Config) InProject(f *File) bool { return f.Standing != Users && c.site.inProject(f.Path) }

func (c *Config) apply(f *File, active []*Entry) error {
	trusted := f.Standing == Users || f.Standing == Approved || f.Standing == ApprovedOnce
	for _, e := range active {
		switch {
		case !trusted && e.Widens:
		case e.skipped():
			c.rely(e.path, nil) // a run may have removed a link there
		default:
			if err := e.apply(&c.Settings, f.Path); err != nil {
				return fmt.Errorf("%s:%d: %w", f.Path, e.Line, err)
			}
			e.Applied = true
		}
	}
	return nil
}

// guard refuses to rely on anything that a run could have written. It comes
// last, as a file may choose the kept home.
func (c *Config) guard() error {
	for _, f := range c.Files {
		switch f.Standing {
		case Users:
			if dir := c.site.exposure(f.Path, c.flags.Policy, c.Settings.Policy); dir != "" {
				return &option.Error{
					Cause: fmt.Sprintf("your config %s lies in %s, where a run can write it", f.Path, dir),
					Hint:  "keep it outside the project and the kept home, or run with --no-config",
				}
			}
		case Approved:
			if err := c.guardApproval(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) guardApproval(f *File) error {
	name := approvalPath(f.Path)
	if dir := c.site.exposure(name, c.flags.Policy, c.Settings.Policy); dir != "" {
		return &option.Error{
			Cause: fmt.Sprintf("the approvals in %s lie in %s, where a run can write them", filepath.Dir(name), dir),
			Hint:  "set XDG_STATE_HOME to a place outside the project and the kept home, or use --trust-config",
		}
	}
	return nil
}
