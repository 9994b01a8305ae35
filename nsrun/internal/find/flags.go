//go:build linux

package find

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// grantFlags applies the flags that name paths, and then hides the secrets that
// would show.
func grantFlags(s *site.Site, n *site.Needs, req *site.Request) error {
	var grants []plan.Grant
	for _, group := range []struct {
		flag   plan.Flag
		access plan.Access
		names  []string
	}{
		{plan.Writable, plan.Write, req.Writable},
		{plan.CopyOnWrite, plan.Layered, req.CopyOnWrite},
		{plan.ReadOnly, plan.Read, req.ReadOnly},
		{plan.Tmpfs, plan.Empty, req.Tmp},
		{plan.Hidden, plan.Hide, req.Hide},
	} {
		for _, name := range group.names {
			g, err := flagGrant(s, n, plan.Grant{Access: group.access, Origin: plan.By(group.flag)}, name, req.ProjectMode)
			if err != nil {
				return err
			}
			if g.Path != "/" {
				grants = append(grants, g)
			}
		}
	}
	for _, g := range n.ApplyFlags(grants, s.Site) {
		// A flag has taken away the place where nsrun meant to create it.
		if !s.Resolve(g.Path).Exists() {
			n.Remove(g.Path)
		}
	}
	for _, g := range grants {
		if g.Access == plan.Hide {
			n.HideAliases(g.Path)
		}
	}
	n.ApplyMasks()
	return nil
}

// flagGrant completes g with the path that name leads to.
func flagGrant(s *site.Site, n *site.Needs, g plan.Grant, name string, mode site.ProjectMode) (plan.Grant, error) {
	file, err := n.Locate(g.Origin.Flag, name)
	// A tmpfs needs a mount point only where the host's directory shows.
	if err == nil && (g.Access != plan.Empty || file.Exists() || n.Shows(file.Real)) {
		file, err = n.LocateExisting(g.Origin.Flag, name)
	}
	if err != nil {
		return g, err
	}
	g.Path = file.Real
	if cause, hint := unsuitable(s, g.Access, file); cause != "" {
		return g, site.Refusal(g.Origin.Flag, name, cause).Fix("%s", hint)
	}
	if g.Access == plan.Layered && mode == site.ProjectWritable && g.Path != s.Project && mounts.Within(s.Project, g.Path) {
		n.Notice("--cow "+fault.Word(s.Project), "the project beneath %s stays really writable", fault.Word(g.Path))
	}
	if g.Access != plan.Write {
		n.Lock(g.Origin, file.LinkPaths()...) // or the run could lead one elsewhere
	}
	if g.Access != plan.Hide {
		n.KeepWay(file, g.Origin)
		n.Carried = append(n.Carried, s.CleanUserPath(name))
		return g, nil
	}
	if len(file.Links) > 0 {
		// The mask is to follow a link that the host points elsewhere.
		n.Locks = append(n.Locks, plan.Grant{Path: s.UserPath(name), Access: plan.Hide, Origin: g.Origin})
	}
	if file.Is(unix.S_IFSOCK) {
		n.Transient(g.Path)
	}
	// Pending changes may have deleted it.
	g.Optional = mode == site.ProjectCopy && mounts.Within(g.Path, s.Project)
	return g, nil
}

// unsuitable says why a file cannot have an access, if it cannot.
func unsuitable(s *site.Site, access plan.Access, file host.Path) (cause, hint string) {
	switch name := file.Real; {
	case name == "/" && access != plan.Read, name == "/dev", name == "/run", name == "/proc", mounts.Within(name, "/proc") && access != plan.Hide:
		return "the sandbox needs its own there", "name something beneath it"
	case (access == plan.Layered || access == plan.Empty) && file.Exists() && !file.IsDir():
		return "not a directory", "name its directory; for one file use --copy or --hide"
	case access == plan.Layered && len(s.Mounts.Beneath(name)) > 0:
		return "an overlay cannot include the mount at " + fault.Word(s.Mounts.Beneath(name)[0]), "name a directory with no mount beneath it"
	case access == plan.Hide || access == plan.Empty:
	case file.Is(unix.S_IFCHR) || file.Is(unix.S_IFBLK):
		return "it is a device", "use --device"
	case file.Is(unix.S_IFSOCK):
		return "it is a socket", "use --socket"
	}
	return "", ""
}

// grantReach says which of the host's devices and sockets the command can use.
func grantReach(s *site.Site, n *site.Needs, devices, sockets []string, masksSockets bool) error {
	if s.Resolve("/dev/vsock").Exists() {
		n.Vsock = plan.VsockSealed
	}
	for _, name := range devices {
		if err := addDevice(n, name); err != nil {
			return err
		}
	}
	for _, name := range sockets {
		if err := addSocket(s, n, name); err != nil {
			return err
		}
	}
	if !masksSockets {
		return nil
	}
	return maskSockets(s, n)
}

func addDevice(n *site.Needs, name string) error {
	device, err := n.LocateExisting(plan.DeviceFlag, name)
	if err != nil {
		return err
	}
	_, planned := n.At(device.Real)
	isFamily := device.IsDir() && mounts.Within(device.Real, "/dev") && !planned && !mounts.Within(device.Real, "/dev/shm")
	if !device.Is(unix.S_IFCHR) && !device.Is(unix.S_IFBLK) && !isFamily || mounts.Within(device.Real, "/dev/pts") {
		return site.Refusal(plan.DeviceFlag, name, "not a device that can be passed").Fix("name a node such as /dev/kvm, or a directory such as /dev/dri")
	}
	if device.Real == "/dev/vsock" {
		n.Vsock = plan.VsockAllowed
	}
	n.ShowFile(device, plan.Device, plan.By(plan.DeviceFlag))
	return nil
}

func addSocket(s *site.Site, n *site.Needs, name string) error {
	if strings.HasPrefix(name, "@") {
		return site.Refusal(plan.Socket, name, "an abstract socket cannot be passed").Fix("have its daemon listen on a path too")
	}
	name = strings.TrimPrefix(name, "unix://")
	socket, err := n.LocateExisting(plan.Socket, name)
	if err != nil {
		return err
	}
	if !socket.Is(unix.S_IFSOCK) {
		return site.Refusal(plan.Socket, name, "not a socket").Fix("name the socket file itself")
	}
	n.KeepWay(socket, plan.By(plan.Socket))
	// Bound even where it shows, as connecting through an overlay fails.
	n.Add(plan.Grant{Path: socket.Real, Access: plan.Read, Origin: plan.By(plan.Socket)})
	n.Carried = append(n.Carried, s.CleanUserPath(name))
	n.Sockets = append(n.Sockets, socket.Real)
	n.Transient(socket.Real)
	return nil
}

// maskSockets is the best that can be done without Landlock: a read-only mount
// does not stop a connection, but an empty file in the socket's place does.
func maskSockets(s *site.Site, n *site.Needs) error {
	names, err := host.BoundSockets()
	if err != nil {
		return fault.New("cannot list the host's sockets: %v", err).Fix("nsrun needs /proc/net/unix on this kernel")
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name[0] == '@' }) {
		for _, dir := range []string{s.Dir, s.Project} {
			socket := s.Follow(dir, name)
			if !socket.Is(unix.S_IFSOCK) || slices.Contains(n.Sockets, socket.Real) {
				continue
			}
			for _, view := range append(s.Mounts.Aliases(socket.Real), socket.Real) {
				if n.Shows(view) && !slices.Contains(n.Sockets, view) {
					n.Add(plan.Grant{Path: view, Access: plan.Hide, Optional: true, Origin: plan.Because("a socket of the host")})
					n.Transient(view)
				}
			}
		}
	}
	return nil
}
