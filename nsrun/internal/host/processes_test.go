//go:build linux

package host

import (
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A process chooses its name, which comes before its parent in the kernel's line.
func FuzzParent(f *testing.F) {
	for _, name := range []string{"sh", "a) S 1 (b", ")\n) R 7 "} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		// The thread stays locked, so that it ends with the test and takes the name along.
		runtime.LockOSThread()
		text := append([]byte(name), 0)
		if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&text[0])), 0); errno != 0 {
			t.Fatal(errno)
		}
		if got := Parent(unix.Gettid()); got != os.Getppid() {
			t.Errorf("under the name %q the parent is %d", name, got)
		}
	})
}
