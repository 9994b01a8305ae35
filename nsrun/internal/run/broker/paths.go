//go:build linux

package broker

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/landlock"
)

// An operand is a path as a call gives it.
type operand struct {
	dir     int
	address uint64
	// flags may have AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
	flags int
	// bare means that there is no path, and that dir is the file.
	bare bool
}

// plain returns the path in an argument, and relative the one that follows a directory.
func (c *call) plain(arg int) operand { return operand{dir: unix.AT_FDCWD, address: c.Args[arg]} }

func (c *call) relative(arg int) operand { return operand{dir: c.number(arg), address: c.Args[arg+1]} }

func (c *call) descriptor() operand { return operand{dir: c.number(0), bare: true} }

func (o operand) with(flags int) operand {
	o.flags |= flags
	return o
}

// A place is an entry of a directory that we hold open, so that what was judged is what
// gets changed. Without a name, dir is the file itself.
type place struct {
	dir  int
	name string
	// real is the path without links. It is empty for a file that has none, such as a pipe.
	real string
	// slash is what followed the name, by which the kernel demands a directory.
	slash string
}

// find returns the file that an operand leads to, which need not exist.
func (c *call) find(o operand) (place, error) { return c.locate(o, true) }

// findEntry returns the last name of an operand, whatever that is.
func (c *call) findEntry(o operand) (place, error) {
	return c.locate(o.with(unix.AT_SYMLINK_NOFOLLOW), false)
}

func (c *call) locate(o operand, throughSlash bool) (place, error) {
	if o.bare && o.dir < 0 {
		return place{}, unix.EBADF
	}
	var name string
	if !o.bare {
		var err error
		if name, err = c.text(o.address); err != nil {
			return place{}, err
		} else if name == "" && o.flags&unix.AT_EMPTY_PATH == 0 {
			return place{}, unix.ENOENT
		}
	}
	return c.follow(o, name, throughSlash)
}

func (c *call) follow(o operand, name string, throughSlash bool) (p place, err error) {
	const maxLinks = 40
	base, follows := unix.AT_FDCWD, o.flags&unix.AT_SYMLINK_NOFOLLOW == 0
	if !path.IsAbs(name) {
		if base, err = c.openCallers(o.dir); err != nil {
			return p, err
		}
	}
	for range maxLinks {
		if fd, rest, ok := cutDescriptor(name); ok && (follows || rest != "") {
			if base, err = c.openCallers(fd); err != nil {
				return p, unix.ENOENT
			}
			name = rest
		}
		if p, err = c.split(base, name, throughSlash); err != nil || !follows || p.name == "" {
			return c.named(p, err)
		}
		if name, err = readLink(p.dir, p.name); err != nil {
			return c.named(p, nil)
		}
		base = p.dir
	}
	return p, unix.ELOOP
}

// cutDescriptor recognises a path through one of the caller's descriptors, which would
// lead through ours.
func cutDescriptor(name string) (fd int, rest string, ok bool) {
	if rest, found := strings.CutPrefix(name, "/proc/self/cwd/"); found {
		return unix.AT_FDCWD, strings.TrimLeft(rest, "/"), true
	}
	for _, dir := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if after, found := strings.CutPrefix(name, dir); found {
			number, rest, _ := strings.Cut(after, "/")
			fd, err := strconv.Atoi(number)
			return fd, strings.TrimLeft(rest, "/"), err == nil && fd >= 0
		}
	}
	return 0, "", false
}

// callers returns the link to one of the caller's descriptors, or to its working directory.
func (c *call) callers(fd int) string {
	if fd == unix.AT_FDCWD {
		return c.proc("cwd")
	}
	return c.proc("fd/" + strconv.Itoa(fd))
}

func (c *call) openCallers(fd int) (int, error) {
	handle, err := c.own(unix.Open(c.callers(fd), unix.O_PATH|unix.O_CLOEXEC, 0))
	if errors.Is(err, unix.ENOENT) {
		return -1, unix.EBADF
	}
	return handle, err
}

// split opens all of name but its last element, or all of it if that is no entry.
func (c *call) split(base int, name string, throughSlash bool) (p place, err error) {
	trimmed := strings.TrimRight(name, "/")
	dir, last := path.Split(trimmed)
	p.name, p.slash = last, name[len(trimmed):]
	if last == "" || last == "." || last == ".." || throughSlash && p.slash != "" {
		dir, p = name, place{}
	}
	if p.dir = base; dir != "" {
		p.dir, err = c.own(unix.Openat2(base, dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}))
	}
	return p, err
}

func (c *call) named(p place, err error) (place, error) {
	if err != nil {
		return p, err
	}
	dir, err := readLink(unix.AT_FDCWD, host.FDPath(p.dir))
	if err != nil || !c.listener.Waits(c.Request) {
		return p, unix.EACCES
	}
	var st unix.Stat_t
	deleted := strings.HasSuffix(dir, " (deleted)") && unix.Fstat(p.dir, &st) == nil && st.Nlink == 0
	if path.IsAbs(dir) && !deleted {
		p.real = path.Join(dir, p.name)
	}
	return p, nil
}

func readLink(dir int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	return string(buffer[:max(n, 0)]), err
}

// handleOf opens the file at a place, without following it.
func (c *call) handleOf(p place) (int, error) {
	if p.name == "" {
		return p.dir, nil
	}
	return c.own(unix.Openat(p.dir, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
}

func (p place) stat() (st unix.Stat_t, err error) {
	err = unix.Fstatat(p.dir, p.name, &st, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	return st, err
}

// inShared returns the entry of a shared directory that name is or lies in.
func (b *Broker) inShared(name string) (entry landlock.Leftover, ok bool) {
	for _, dir := range b.plan.Floor.Shared {
		if rest, found := strings.CutPrefix(name, dir+"/"); found {
			first, _, _ := strings.Cut(rest, "/")
			return landlock.Leftover{Kind: landlock.Entry, Name: dir + "/" + first}, true
		}
	}
	return entry, false
}

// ownsShared reports whether name is, or lies in, what the command made in a shared directory.
func (b *Broker) ownsShared(name string) bool {
	entry, ok := b.inShared(name)
	return ok && b.made[entry]
}

// writable reports whether the command may change the file at a place.
func (b *Broker) writable(p place) bool {
	return p.real == "" || b.rules.Level(p.real) == landlock.Write || b.ownsShared(p.real)
}

// isFree reports whether a place is a name in a shared directory that nobody has taken.
func (b *Broker) isFree(p place) bool {
	if p.name == "" || !slices.Contains(b.plan.Floor.Shared, path.Dir(p.real)) {
		return false
	}
	_, err := p.stat()
	return errors.Is(err, unix.ENOENT)
}

// mayEdit reports whether the command may make, remove or replace an entry.
func (b *Broker) mayEdit(p place) bool {
	if p.name == "" || p.real == "" {
		return false
	}
	inWritable := b.rules.Level(p.real) == landlock.Write && b.rules.Level(path.Dir(p.real)) == landlock.Write
	return inWritable || b.ownsShared(p.real) || b.isFree(p)
}

// onFloor reports whether Landlock itself lets the command edit an entry.
func (b *Broker) onFloor(p place) bool { return b.rules.Floor(path.Dir(p.real)) == landlock.Write }

// plainlyOnFloor is onFloor for the usual operands, at half the cost of finding their place.
// A race gains nothing, as Landlock judges the call after a yes.
func (c *call) plainlyOnFloor(o operand) bool {
	name, err := c.text(o.address)
	name = strings.TrimRight(name, "/")
	dir := path.Dir(name)
	switch {
	case err != nil || name != path.Clean(name):
		return false
	case dir == ".":
		dir, err = readLink(unix.AT_FDCWD, c.callers(o.dir))
	case path.IsAbs(dir):
		_, err = c.own(host.Open(unix.AT_FDCWD, dir, unix.O_PATH)) // it has no links
	default:
		return false
	}
	return err == nil && path.IsAbs(dir) && c.rules.Floor(dir) == landlock.Write
}

// edited comes after we have made or removed an entry.
func (b *Broker) edited(p place) {
	if entry, ok := b.inShared(p.real); ok && entry.Name == p.real && b.rules.Level(p.real) != landlock.Write {
		_, err := p.stat()
		b.note(entry, err == nil)
	}
}
