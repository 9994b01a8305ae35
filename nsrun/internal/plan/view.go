package plan

import (
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/nsrun/nsrun/mounts"
)

// A View is the grants so far, one for each path, and what the command would see
// through them. The zero View shows all of the host, read-only.
//
// This file has all rules of precedence:
//
//   - The deeper path wins, so showing a directory uncovers nothing hidden in it.
//   - At one path the later grant wins, unless it came by [View.Fill] or [View.Show].
//   - The user's flags come after nsrun's own grants, and clear some beneath them.
//   - Masks come after the flags, and yield only to one that names their very path.
type View struct {
	byPath map[string]Grant
	masks  []Grant
}

// Add puts g in place of any earlier grant at its path. A Dir only changes another Dir.
func (v *View) Add(g Grant) {
	if v.byPath == nil {
		v.byPath = make(map[string]Grant, 100)
	}
	if old, taken := v.byPath[g.Path]; !taken || g.Access != Dir || old.Access == Dir {
		v.byPath[g.Path] = g
	}
}

// Fill adds g if its path has no grant, and reports whether it did.
func (v *View) Fill(g Grant) bool {
	_, taken := v.byPath[g.Path]
	if !taken {
		v.Add(g)
	}
	return !taken
}

// Show adds g, but never makes read-only what shows already.
func (v *View) Show(g Grant) {
	if g.Access != Read || !v.Shows(g.Path) {
		v.Add(g)
	}
}

// Mask has g cover a secret, if that shows once the flags have had their say. The
// first mask of a path wins, but a filtered copy serves better than an empty file.
func (v *View) Mask(g Grant) {
	if g.Access == File {
		v.masks = slices.Insert(v.masks, 0, g)
	} else {
		v.masks = append(v.masks, g)
	}
}

// Masks returns those that were asked for, whether or not they were needed.
func (v *View) Masks() []Grant { return v.masks }

// Grants returns all, in no order.
func (v *View) Grants() iter.Seq[Grant] { return maps.Values(v.byPath) }

// Remove withdraws the grant at a path.
func (v *View) Remove(name string) { delete(v.byPath, name) }

// At returns the grant at a path.
func (v *View) At(name string) (Grant, bool) {
	g, ok := v.byPath[name]
	return g, ok
}

// Holder returns the innermost grant that decides what is at and beneath a path.
func (v *View) Holder(name string) Grant {
	for ; len(name) > 1; name = path.Dir(name) {
		if g, ok := v.byPath[name]; ok && !g.isEntry() {
			return g
		}
	}
	return Grant{Path: "/", Access: Read}
}

// Shows reports whether the host's file at a path is visible.
func (v *View) Shows(name string) bool {
	return v.byPath[name].Access != File && v.Holder(name).ShowsHost()
}

// flagOrder has the flags that name paths. At one path the later, stricter one wins.
func flagOrder() []Flag { return []Flag{Writable, CopyOnWrite, ReadOnly, Tmpfs, Hidden} }

// ApplyFlags adds the grants that the user's flags ask for. It returns nsrun's own
// that now lie in a directory of the host, where they need the file to exist.
func (v *View) ApplyFlags(flags []Grant, site Site) (onHost []Grant) {
	flags = slices.SortedStableFunc(slices.Values(flags), func(a, b Grant) int {
		return slices.Index(flagOrder(), a.Origin.Flag) - slices.Index(flagOrder(), b.Origin.Flag)
	})
	var named View
	for _, g := range flags {
		named.Add(g)
	}
	maps.DeleteFunc(v.byPath, func(name string, g Grant) bool { return yields(g, named.Holder(name), site) })
	for _, g := range flags {
		v.Add(g)
	}
	for _, g := range v.byPath {
		if holder := v.Holder(path.Dir(g.Path)); holder.Path != "/" && holder.ShowsHost() && !holder.IsOwn() {
			onHost = append(onHost, g)
		}
	}
	return onHost
}

// yields reports whether something that nsrun granted of its own accord gives way to
// the user's flag above it. Covers and the project never do.
func yields(own, flag Grant, site Site) bool {
	inProject := mounts.Within(own.Path, site.Project)
	switch {
	case flag.Path == "/" || !own.ShowsHost() && !own.IsOwn() || own.Access == Device || IsSystemPath(own.Path):
		return false
	case flag.Access == Hide || flag.Access == Empty:
		return !inProject || mounts.Within(flag.Path, site.Project)
	case flag.Access == Read:
		return inProject && own.Access == Write && mounts.Within(flag.Path, site.Project)
	default:
		return !inProject && !mounts.Within(site.GitDir, own.Path)
	}
}

// ApplyMasks adds the masks so far that are needed. It comes after [View.ApplyFlags].
func (v *View) ApplyMasks() {
	for _, g := range v.masks {
		if named := slices.Contains(flagOrder(), v.byPath[g.Path].Origin.Flag); !named && v.Shows(g.Path) {
			v.Add(g)
		}
	}
}

// IsSystemPath reports whether nothing would run with name out of sight. Some
// accounts have such a home, and container engines bind these files from one.
func IsSystemPath(name string) bool {
	switch name {
	case "/", "/bin", "/sbin", "/lib", "/usr", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/local", "/usr/share", "/etc", "/var",
		"/etc/hosts", "/etc/hostname", "/etc/resolv.conf":
		return true
	}
	return mounts.Within(name, "/proc") || mounts.Within(name, "/sys") || mounts.Within(name, "/dev")
}

// IsSystemDir is IsSystemPath for a directory of users' files, which may lie in
// /dev/shm.
func IsSystemDir(dir string) bool { return IsSystemPath(dir) && !mounts.Within(dir, "/dev/shm") }
