//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/hack/testkit"
	"github.com/nsrun/nsrun/nsrun/internal/run/seccomp"
)

// callWith returns a call of this process's own, and the address of a copy of data after
// which nothing can be read. The call has no process to take descriptors from.
func callWith(t *testing.T, data []byte) (*call, uint64) {
	page := os.Getpagesize()
	size := (len(data)/page + 1) * page
	memory, err := unix.Mmap(-1, 0, size+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	copy(memory[size-len(data):], data)
	c := &call{Broker: new(Broker), Request: &seccomp.Request{Thread: uint32(os.Getpid())}, status: "\nTgid:\t0\n"}
	end := uint64(uintptr(pointer(memory[size:])))
	_, err = c.read(end-1, 1)
	testkit.Need(t, err == nil, "process_vm_readv")
	return c, end - uint64(len(data))
}

// Strings and headers are read as the kernel would, and never past their end.
func FuzzMemory(f *testing.F) {
	for _, seed := range []string{"", "/a/b\x00c", "no end", strings.Repeat("\x01", 56), strings.Repeat("a", unix.PathMax-1) + "\x00", strings.Repeat("a", unix.PathMax) + "\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, address := callWith(t, data)
		want, _, ended := strings.Cut(string(data), "\x00")
		if got, err := c.text(address); (err == nil) != (ended && len(want) < unix.PathMax) || err == nil && got != want {
			t.Errorf("got %q, %v", got, err)
		}
		headers, err := readAll[header](c, address, 1, 8)
		if (err == nil) != (len(data) >= unix.SizeofMsghdr) {
			t.Fatalf("a header of %d bytes: %v", len(data), err)
		} else if err != nil {
			return
		}
		var m unix.Msghdr
		if h := headers[0]; h.PieceCount != binary.NativeEndian.Uint64(data[unsafe.Offsetof(m.Iovlen):]) || h.ControlSize != binary.NativeEndian.Uint64(data[unsafe.Offsetof(m.Controllen):]) || h.Sent != 0 {
			t.Errorf("%q gave %+v", data, h)
		}
	})
}

// On a Unix socket none of the caller's ancillary data may pass as it is, since its
// numbers would name the broker's descriptors.
func FuzzControl(f *testing.F) {
	credentials, partial := unix.UnixCredentials(&unix.Ucred{Pid: 1}), unix.UnixRights(3)
	binary.NativeEndian.PutUint64(partial, uint64(unix.CmsgLen(2)))
	for _, seed := range [][]byte{nil, unix.UnixRights(3, 4), credentials, append(unix.UnixRights(), credentials...), credentials[:20], partial} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, address := callWith(t, data)
		if got, err := c.control(socket{domain: unix.AF_UNIX}, header{Control: address, ControlSize: uint64(len(data))}); len(got) > 0 || len(c.opened) > 0 {
			t.Errorf("%q became %q, %v", data, got, err)
		}
	})
}

func FuzzSocketLink(f *testing.F) {
	for _, seed := range []string{"socket:[12345]", "pipe:[7]", "/tmp/socket:[7]", "anon_inode:[pidfd]"} {
		f.Add(seed, uint64(12345))
	}
	f.Fuzz(func(t *testing.T, text string, number uint64) {
		dir := t.TempDir()
		if errors.Join(os.Symlink(text, dir+"/3"), os.Symlink(fmt.Sprintf("socket:[%d]", number), dir+"/4")) != nil {
			return
		}
		if _, ok := socketAt(dir + "/3"); ok != strings.HasPrefix(text, "socket:[") {
			t.Errorf("%q gave %v", text, ok)
		}
		if inode, ok := socketAt(dir + "/4"); inode != number || !ok {
			t.Errorf("%d was read as %d", number, inode)
		}
	})
}
