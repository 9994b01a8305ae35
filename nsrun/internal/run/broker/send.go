//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// Limits on one message, which are above the kernel's usual ones.
const (
	longestDatagram = 8 << 20
	longestControl  = 128 << 10
	mostPieces      = 1024
)

// A header is struct mmsghdr, with addresses in the caller's memory. All but its last
// field is struct msghdr.
type header struct {
	Name                 uint64
	NameSize, _          int32
	Pieces, PieceCount   uint64
	Control, ControlSize uint64
	_                    uint64
	Sent, _              uint32
}

// A piece is struct iovec.
type piece struct{ Base, Size uint64 }

func (h header) hasName() bool { return h.Name != 0 && h.NameSize != 0 }

// readAll reads count values, of which the last may lack short bytes.
func readAll[T any](c *call, address uint64, count, short int) ([]T, error) {
	values := make([]T, count)
	if count == 0 {
		return values, nil
	}
	data, err := c.read(address, binary.Size(values)-short)
	if err == nil {
		_, err = binary.Decode(append(data, make([]byte, short)...), binary.NativeEndian, values)
	}
	return values, err
}

func (c *call) sendTo() error {
	h := header{Name: c.Args[4], NameSize: int32(c.Args[5])}
	s, err := c.sender([]header{h})
	if err == nil {
		c.result, err = c.send(s, h, []piece{{c.Args[1], c.Args[2]}}, c.number(3))
	}
	return err
}

func (c *call) sendMessage() error {
	headers, err := readAll[header](c, c.Args[1], 1, 8)
	if err != nil {
		return err
	}
	s, err := c.sender(headers)
	if err == nil {
		c.result, err = c.sendPieces(s, headers[0], c.number(2))
	}
	return err
}

func (c *call) sendMessages() error {
	headers, err := readAll[header](c, c.Args[1], int(min(uint32(c.Args[2]), mostPieces)), 0)
	if err != nil {
		return err
	}
	s, err := c.sender(headers)
	for i := 0; err == nil && i < len(headers); i++ {
		var sent int
		if sent, err = c.sendPieces(s, headers[i], c.number(3)); err == nil {
			c.result++
			at := c.Args[1] + uint64(i)*uint64(unsafe.Sizeof(header{})) + uint64(unsafe.Offsetof(header{}.Sent))
			err = c.write(at, binary.NativeEndian.AppendUint32(nil, uint32(sent)))
		}
	}
	if c.result > 0 {
		return nil
	}
	return err
}

// sender returns the socket, if messages can go from it to another than its peer.
func (c *call) sender(headers []header) (socket, error) {
	named := slices.IndexFunc(headers, header.hasName)
	s, err := c.socket()
	switch {
	case errors.Is(err, errNoCopy) && named >= 0:
		if address, _ := c.read(headers[named].Name, 2); family(address) != unix.AF_NETLINK {
			return s, unix.EISCONN
		}
		return s, errProceed
	case errors.Is(err, errNoCopy):
		return s, errProceed
	case err != nil:
		return s, err
	case s.kind != unix.SOCK_DGRAM, s.domain == unix.AF_UNIX && named < 0:
		// The second may pass descriptors and credentials, which must be the caller's.
		return s, errProceed
	}
	return s, nil
}

func (c *call) sendPieces(s socket, h header, flags int) (int, error) {
	if h.PieceCount > mostPieces {
		return 0, unix.EMSGSIZE
	}
	pieces, err := readAll[piece](c, h.Pieces, int(h.PieceCount), 0)
	if err != nil {
		return 0, err
	}
	return c.send(s, h, pieces, flags)
}

func (c *call) send(s socket, h header, pieces []piece, flags int) (sent int, err error) {
	var address, data []byte
	if h.hasName() {
		if address, err = c.address(h.Name, int(h.NameSize)); err != nil {
			return 0, err
		}
		if address, err = c.destination(s, address); err != nil {
			return 0, err
		}
	}
	for _, p := range pieces {
		if p.Size > uint64(longestDatagram-len(data)) {
			return 0, unix.EMSGSIZE
		}
		part, err := c.read(p.Base, int(p.Size))
		if err != nil {
			return 0, err
		}
		data = append(data, part...)
	}
	control, err := c.control(s, h)
	if err != nil {
		return 0, err
	}
	message := unix.Msghdr{Name: unsafe.SliceData(address), Namelen: uint32(len(address)), Iov: &unix.Iovec{Base: unsafe.SliceData(data)}, Iovlen: 1, Control: unsafe.SliceData(control)}
	message.Iov.SetLen(len(data))
	message.SetControllen(len(control))
	try := func() error {
		n, _, errno := unix.Syscall(unix.SYS_SENDMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&message)), uintptr(flags&^unix.MSG_ZEROCOPY|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL))
		sent = int(n)
		return host.Errno(0, 0, errno)
	}
	if blocks, timeout := s.blocking(); blocks && flags&unix.MSG_DONTWAIT == 0 {
		err = c.retry(-1, timeout, try)
	} else {
		err = try()
	}
	if err == nil {
		c.noteBound(s) // sending gives it a port, to which the answer will come
	}
	return sent, err
}

// control returns a message's ancillary data, with our copies in place of the caller's descriptors.
func (c *call) control(s socket, h header) ([]byte, error) {
	if h.ControlSize > longestControl {
		return nil, unix.ENOBUFS
	}
	data, err := c.read(h.Control, int(h.ControlSize))
	if err != nil || s.domain != unix.AF_UNIX {
		return data, err
	}
	messages, err := unix.ParseSocketControlMessage(data)
	if err != nil {
		return nil, err
	}
	var copies []int
	for _, m := range messages {
		m.Data = m.Data[:len(m.Data)&^3] // the kernel ignores part of a descriptor too
		// Credentials are left out: the kernel would not let us claim the caller's.
		fds, _ := unix.ParseUnixRights(&m)
		for _, fd := range fds {
			ours, err := c.copyOf(fd)
			if err != nil {
				return nil, unix.EPERM
			}
			copies = append(copies, ours)
		}
	}
	if copies == nil {
		return nil, nil
	}
	return unix.UnixRights(copies...), nil
}
