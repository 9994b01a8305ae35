//go:build linux

package host

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"testing"
)

func FuzzProcAddress(f *testing.F) {
	f.Add([]byte{127, 0, 0, 1}, uint16(53))
	f.Add(netip.MustParseAddr("::ffff:10.0.0.1").AsSlice(), uint16(65535))
	f.Add([]byte("0100007F:1F90"), uint16(0))
	f.Fuzz(func(t *testing.T, raw []byte, port uint16) {
		if got := procAddress(string(raw)); got.Addr().Is4In6() {
			t.Errorf("%q gave %v", raw, got)
		}
		addr, ok := netip.AddrFromSlice(raw)
		if !ok {
			return
		}
		var text []byte
		for word := range slices.Chunk(raw, 4) {
			text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
		}
		if got := procAddress(fmt.Sprintf("%s:%04X", text, port)); got != netip.AddrPortFrom(addr.Unmap(), port) {
			t.Errorf("%v and %d were read as %v", addr, port, got)
		}
	})
}
