//go:build linux

package host

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
)

// Files answers questions about the host's files, and remembers the answers.
type Files struct {
	// BeforeLookup, if set, is told of each entry that is about to be looked at.
	BeforeLookup func(name string)

	seen   map[string]node
	listed map[string][]fs.DirEntry
}

type node struct {
	Stat
	link string
	err  error
}

// Stat is what planning needs to know of a file.
type Stat struct {
	Mode     uint32 // type and permissions, as stat(2) gives them
	UID, GID int
	Modified time.Time
}

// A Path is the outcome of following a name.
type Path struct {
	Stat
	// Real is the name without links. If Err is set, it is where the file
	// would be.
	Real string
	// Links are the links followed, and Detours the directories that ".."
	// left again. The name works only where all of them exist.
	Links   []Link
	Detours []string
	Err     error
}

// A Link is a symbolic link and its text.
type Link struct{ Path, Text string }

// Exists reports whether the name led to a file of any type.
func (p Path) Exists() bool { return p.Err == nil }

// Missing reports whether the file could be created, along with its parents.
func (p Path) Missing() bool { return errors.Is(p.Err, unix.ENOENT) }

// IsDir reports whether the name led to a directory.
func (p Path) IsDir() bool { return p.Is(unix.S_IFDIR) }

// IsFile reports whether the name led to a regular file.
func (p Path) IsFile() bool { return p.Is(unix.S_IFREG) }

// IsFIFO reports whether the name led to a named pipe.
func (p Path) IsFIFO() bool { return p.Is(unix.S_IFIFO) }

// Is reports whether the name led to a file of the given S_IF type.
func (p Path) Is(kind uint32) bool { return p.Err == nil && p.Mode&unix.S_IFMT == kind }

// NotDir says why the name is not a directory.
func (p Path) NotDir() error { return cmp.Or(p.Err, error(unix.ENOTDIR)) }

// LinkPaths returns the links that were followed, other than the kernel's.
func (p Path) LinkPaths() (names []string) {
	for _, link := range p.Links {
		if !mounts.Within(link.Path, "/proc") {
			names = append(names, link.Path)
		}
	}
	return names
}

// maxLinks is the kernel's limit for one lookup.
const maxLinks = 40

// Resolve follows the absolute name as the kernel would, keeping the trail.
func (f *Files) Resolve(name string) Path {
	p := Path{Real: "/", Stat: Stat{Mode: unix.S_IFDIR}}
	// Until a link or a dot is met, each step is a prefix of the name, and
	// needs no new string.
	whole := name
	for name != "" {
		var part string
		part, name, _ = strings.Cut(name, "/")
		switch part {
		case "", ".":
			continue
		case "..":
			p.Detours = append(p.Detours, p.Real)
			p.Real = path.Dir(p.Real)
			p.Stat = f.lstat(p.Real).Stat
			continue
		}
		next, dir := "", strings.TrimSuffix(p.Real, "/")
		if end := len(dir) + 1 + len(part); end <= len(whole) && whole[:len(dir)] == dir && whole[len(dir)] == '/' && whole[len(dir)+1:end] == part {
			next = whole[:end]
		} else {
			next = dir + "/" + part
		}
		n := f.lstat(next)
		if n.link != "" && len(p.Links) == maxLinks {
			n.err = unix.ELOOP
		}
		switch {
		case n.err != nil:
			p.Real, p.Stat, p.Err = path.Clean(whole), Stat{}, n.err
			if len(p.Links)+len(p.Detours) > 0 {
				p.Real = path.Join(next, name)
			}
			return p
		case n.link == "":
			p.Real, p.Stat = next, n.Stat
		default:
			p.Links = append(p.Links, Link{next, n.link})
			if name = n.link + "/" + name; name[0] == '/' {
				p.Real = "/"
			}
		}
	}
	return p
}

// Await gives an editor that has moved a file aside a moment to put it back. It reports
// false if the file stays missing. If it has to wait, f forgets all that it has seen.
func (f *Files) Await(name string) bool {
	const looks, pause = 10, 5 * time.Millisecond
	for range looks {
		if !f.Resolve(name).Missing() {
			return true
		}
		time.Sleep(pause)
		f.seen, f.listed = nil, nil
	}
	return false
}

// IsLink reports whether there is a symbolic link at name.
func (f *Files) IsLink(name string) bool { return f.lstat(name).link != "" }

// Follow resolves name, which may be relative to dir.
func (f *Files) Follow(dir, name string) Path {
	if !path.IsAbs(name) {
		name = dir + "/" + name
	}
	return f.Resolve(name)
}

// Text returns a small file's content, or nothing. It follows no link.
func (f *Files) Text(name string) string {
	data, _ := f.Read(name, MaxConfig)
	return string(data)
}

// Has reports whether there is an entry of any kind at name.
func (f *Files) Has(name string) bool { return f.lstat(name).err == nil }

func (f *Files) lstat(name string) node {
	if n, ok := f.seen[name]; ok {
		return n
	}
	if f.BeforeLookup != nil {
		f.BeforeLookup(name)
	}
	var st unix.Stat_t
	n := node{err: unix.Lstat(name, &st)}
	n.Stat = Stat{Mode: st.Mode, UID: int(st.Uid), GID: int(st.Gid), Modified: time.Unix(st.Mtim.Unix())}
	if n.err == nil && st.Mode&unix.S_IFMT == unix.S_IFLNK {
		n.link, n.err = os.Readlink(name)
	}
	if f.seen == nil {
		f.seen = map[string]node{}
	}
	f.seen[name] = n
	return n
}

// reserve makes room for all that a plan asks, as growing step by step costs page faults.
func (f *Files) reserve() {
	seen := make(map[string]node, 440)
	maps.Copy(seen, f.seen)
	f.seen = seen
}

// List returns the entries of dir in no order, or none if it cannot be read. The caller
// must not change them.
func (f *Files) List(dir string) []fs.DirEntry {
	if entries, ok := f.listed[dir]; ok {
		return entries
	}
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	entries, _ := file.ReadDir(0)
	if f.listed == nil {
		f.listed = map[string][]fs.DirEntry{}
	}
	f.listed[dir] = entries
	return entries
}
