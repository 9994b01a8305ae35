//go:build linux

package broker

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/run/landlock"
)

// changes are the flags of an open that does more than read.
const changes = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC

func (b *Broker) fileRoutes() []route {
	return slices.Concat(
		b.openRoutes(unix.SYS_OPENAT, 2, func(c *call) error { return c.open(c.relative(0), c.number(2), c.Args[3]) }),
		[]route{
			handle(unix.SYS_OPENAT2, (*call).openHow), // its flags are out of the filter's sight
			handle(unix.SYS_MKDIRAT, func(c *call) error { return c.mkdir(c.relative(0), c.Args[2]) }),
			handle(unix.SYS_MKNODAT, func(c *call) error { return c.mknod(c.relative(0), c.Args[2]) }),
			handle(unix.SYS_SYMLINKAT, func(c *call) error { return c.symlink(c.Args[0], c.relative(1)) }),
			handle(unix.SYS_LINKAT, func(c *call) error { return c.link(c.relative(0), c.relative(2), c.number(4)) }),
			handle(unix.SYS_UNLINKAT, func(c *call) error { return c.unlink(c.relative(0), c.number(2)) }),
			handle(unix.SYS_RENAMEAT, func(c *call) error { return c.rename(c.relative(0), c.relative(2), 0) }),
			handle(unix.SYS_RENAMEAT2, func(c *call) error { return c.rename(c.relative(0), c.relative(2), uint(c.Args[4])) }),
		},
		b.olderRoutes(),
	)
}

// openRoutes let a read pass, unless the floor may be too low for it. A signal can fail a call
// that waits for us, and shells do not read a directory again.
func (b *Broker) openRoutes(number, flags uint32, h handler) []route {
	routes := []route{pass(number).whenBits(flags, unix.O_PATH, unix.O_PATH)}
	hidden := func(dir string) bool { return b.rules.Level(dir) == landlock.None }
	switch {
	case b.rules.HidesInWritable() || slices.ContainsFunc(b.plan.Floor.Shared, hidden):
	case b.rules.HasStandIns():
		routes = append(routes, pass(number).whenBits(flags, changes|unix.O_DIRECTORY, unix.O_DIRECTORY))
	default:
		routes = append(routes, pass(number).whenBits(flags, changes, 0))
	}
	return append(routes, handle(number, h))
}

func (c *call) open(o operand, flags int, mode uint64) error {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	if flags&unix.O_NOFOLLOW != 0 || flags&exclusive == exclusive {
		o = o.with(unix.AT_SYMLINK_NOFOLLOW)
	}
	p, err := c.find(o)
	if standIn := c.rules.StandIn(p.real); err == nil && standIn != "" && flags&changes == 0 {
		// Through no link, as the command may be able to replace it.
		fd, err := c.own(host.Open(unix.AT_FDCWD, standIn, unix.O_RDONLY|unix.O_NONBLOCK|flags&unix.O_DIRECTORY))
		if err != nil {
			return err
		}
		return c.give(fd, flags)
	}
	if err == nil && p.real != "" && c.addsOpen(p, flags) {
		return c.openFor(p, flags, mode)
	}
	// Before ABI 3, Landlock takes this for a read.
	if flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_TRUNC {
		if err == nil && c.writable(p) {
			return c.openFor(p, flags, mode)
		}
		return cmp.Or(err, error(unix.EACCES))
	}
	return errProceed
}

// openHow is open, once the kernel agrees that the path meets the caller's conditions.
func (c *call) openHow() error {
	hows, err := readAll[unix.OpenHow](c, c.Args[2], 1, 0)
	if err != nil {
		return err
	}
	how, o := hows[0], c.relative(0)
	if how.Flags&unix.O_PATH != 0 || how.Resolve&unix.RESOLVE_IN_ROOT != 0 && how.Flags&changes == 0 {
		return errProceed
	} else if how.Resolve&unix.RESOLVE_IN_ROOT != 0 {
		return unix.ENOSYS // we would resolve it to another file
	}
	if how.Resolve != 0 {
		name, nameErr := c.text(o.address)
		base, baseErr := c.openCallers(o.dir)
		_, err := c.own(unix.Openat2(base, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | how.Flags&unix.O_NOFOLLOW, Resolve: how.Resolve}))
		if err = cmp.Or(nameErr, baseErr, err); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return c.open(o, int(how.Flags), how.Mode)
}

// addsOpen reports whether the rules allow an open that the floor may not.
func (c *call) addsOpen(p place, flags int) bool {
	level, floor := c.rules.Level(p.real), c.rules.Floor(p.real)
	switch {
	case flags&changes == 0:
		return floor == landlock.None && (level != landlock.None || c.ownsShared(p.real))
	case flags&unix.O_TMPFILE == unix.O_TMPFILE && slices.Contains(c.plan.Floor.Shared, p.real):
		return true
	}
	return floor != landlock.Write && (c.writable(p) || flags&unix.O_CREAT != 0 && c.isFree(p) || level == landlock.Read && c.isShownFIFO(p))
}

// isShownFIFO is for a pipe such as make's job server, which a read-only mount would let
// the command write. One that merely lies in a shared directory is not meant for it.
func (c *call) isShownFIFO(p place) bool {
	st, err := p.stat()
	return err == nil && st.Mode&unix.S_IFMT == unix.S_IFIFO && !slices.Contains(c.plan.Floor.Shared, c.rules.Holder(p.real))
}

func (c *call) openFor(p place, flags int, mode uint64) error {
	// Without O_NONBLOCK a FIFO, or a lease, would hold up every other call.
	open := func(flags int, mode uint32) (int, error) {
		flags |= unix.O_CLOEXEC | unix.O_NOCTTY | unix.O_NONBLOCK
		if p.name == "" {
			return c.own(unix.Open(host.FDPath(p.dir), flags&^unix.O_NOFOLLOW, mode))
		}
		return c.own(unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW, mode))
	}
	st, missing := p.stat()
	isFIFO, blocks := missing == nil && st.Mode&unix.S_IFMT == unix.S_IFIFO, flags&unix.O_NONBLOCK == 0
	if isFIFO && blocks && flags&changes == 0 {
		return errProceed // there is no way to wait for a writer
	}
	creates, perm := flags&unix.O_CREAT != 0 && missing != nil || flags&unix.O_TMPFILE == unix.O_TMPFILE, uint32(0)
	if creates {
		perm = c.masked(mode)
		if flags&unix.O_CREAT != 0 && !c.writable(p) {
			flags |= unix.O_EXCL // another may take the free name first
		}
	}
	fd := -1
	err := c.retry(-1, 0, func() (err error) {
		if fd, err = open(flags, perm); isFIFO && blocks && errors.Is(err, unix.ENXIO) {
			return unix.EAGAIN
		}
		return err
	})
	if err != nil {
		return err
	}
	if creates {
		c.created(p, fd, perm)
	}
	if blocks {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
	}
	return c.give(fd, flags)
}

// masked applies the caller's umask.
func (c *call) masked(mode uint64) uint32 {
	return uint32(mode &^ c.callerStatus().Number("Umask", 8))
}

// created gives a new file the permissions that our own umask took from it.
func (c *call) created(p place, handle int, mode uint32) {
	var st unix.Stat_t
	if taken := mode & c.umask; taken != 0 && unix.Fstat(handle, &st) == nil {
		_ = unix.Chmod(host.FDPath(handle), st.Mode&0o7777|taken)
	}
	c.edited(p)
}

// edit makes or removes an entry, if that is for us to do.
func (c *call) edit(o operand, do func(place) error) error {
	if c.plainlyOnFloor(o) {
		return errProceed
	}
	p, err := c.findEntry(o)
	if err != nil || c.onFloor(p) || !c.mayEdit(p) {
		return errProceed
	}
	if err := do(p); err != nil {
		return err
	}
	c.edited(p)
	return nil
}

func (c *call) makeNode(o operand, mode uint64, create func(dir int, name string, mode uint32) error) error {
	return c.edit(o, func(p place) error {
		mode := c.masked(mode)
		if err := create(p.dir, p.name+p.slash, mode); err != nil {
			return err
		}
		if handle, err := c.handleOf(p); err == nil {
			c.created(p, handle, mode)
		}
		return nil
	})
}

func (c *call) mkdir(o operand, mode uint64) error { return c.makeNode(o, mode, unix.Mkdirat) }

func (c *call) mknod(o operand, mode uint64) error {
	if kind := mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return unix.EPERM
	}
	return c.makeNode(o, mode, func(dir int, name string, mode uint32) error { return unix.Mknodat(dir, name, mode, 0) })
}

func (c *call) symlink(address uint64, o operand) error {
	return c.edit(o, func(p place) error {
		text, err := c.text(address)
		if err != nil {
			return err
		}
		return unix.Symlinkat(text, p.dir, p.name+p.slash)
	})
}

func (c *call) unlink(o operand, flags int) error {
	return c.edit(o, func(p place) error {
		if c.rules.Protects(p.real) {
			return unix.EBUSY
		}
		return unix.Unlinkat(p.dir, p.name+p.slash, flags)
	})
}

func (c *call) link(from, to operand, flags int) error {
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	} else if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	source, sourceErr := c.find(from.with(flags))
	target, err := c.findEntry(to)
	// A link would make a file writable that is not.
	if sourceErr != nil || err != nil || !c.writable(source) || !c.mayEdit(target) || c.onFloor(source) && c.onFloor(target) {
		return errProceed
	}
	handle, err := c.handleOf(source)
	if err == nil {
		err = unix.Linkat(unix.AT_FDCWD, host.FDPath(handle), target.dir, target.name+target.slash, unix.AT_SYMLINK_FOLLOW)
	}
	if err == nil {
		c.edited(target)
	}
	return err
}

func (c *call) rename(from, to operand, flags uint) error {
	source, sourceErr := c.findEntry(from)
	target, err := c.findEntry(to)
	switch {
	case sourceErr != nil || err != nil || !c.mayEdit(source) || !c.mayEdit(target) || c.onFloor(source) && c.onFloor(target):
		return errProceed
	case c.rules.Protects(source.real) || c.rules.Protects(target.real):
		return unix.EBUSY
	case flags == 0 && c.isFree(target):
		flags = unix.RENAME_NOREPLACE // another may take the free name first
	}
	if err := unix.Renameat2(source.dir, source.name+source.slash, target.dir, target.name+target.slash, flags); err != nil {
		return err
	}
	c.edited(source)
	c.edited(target)
	return nil
}
