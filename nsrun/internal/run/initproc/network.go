//go:build linux

package initproc

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/network/uplink"
	"github.com/nsrun/nsrun/nsrun/internal/run/wire"
)

// openNetwork returns the sockets for the supervisor.
func (p *process) openNetwork() (files wire.Files, err error) {
	if !p.sandbox.Loopback {
		return nil, nil
	}
	if err := bringUp("lo"); err != nil {
		return nil, fmt.Errorf("bring up the loopback: %w", err)
	}
	sockets, err := uplink.Open(p.sandbox.Uplink)
	for _, socket := range sockets {
		files = append(files, wire.File{Role: wire.Socket, Number: int(socket.Job), FD: socket.FD})
		if err == nil && socket.Job == uplink.Packets {
			p.link, err = unix.FcntlInt(uintptr(socket.FD), unix.F_DUPFD_CLOEXEC, 0)
		}
	}
	if err != nil {
		return nil, fault.New("cannot set up the sandbox's network: %v", err).
			Fix("it needs the kernel's veth and af_packet modules; without them use --net none or --net host")
	}
	return files, nil
}

// closeLink waits for the supervisor to close its socket, having closed
// the link first. The last to close that waits for the kernel.
func (p *process) closeLink(last wire.Event) {
	if last.Kind == wire.Exited && p.link >= 0 {
		<-p.dismissed
		unix.Close(p.link)
	}
}

// bringUp turns on a network interface.
func bringUp(name string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
