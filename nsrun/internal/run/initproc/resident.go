//go:build linux

package initproc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// shortRun is how long a command may take and not pay for [unmapStartUp].
const shortRun = 50 * time.Millisecond

// unmapStartUp drops this process's view of the binary, most of which only the start has
// touched. The pages stay in the page cache, and come back on use. That frees little, but a
// monitor that adds up resident sizes no longer counts the binary twice.
func unmapStartUp() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is dropped
	for _, m := range unchanged(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct {
	start, end uintptr
	access     string
}

// unchanged returns the read-only mappings without anonymous pages, which the loader's
// relocations make and which would be lost.
func unchanged(smaps string) (list []mapping) {
	var m mapping
	for line := range strings.Lines(smaps) {
		switch name, value, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(name, ":"):
			m = mapping{}
			_, _ = fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &m.access)
		case name == "Anonymous:" && strings.TrimSpace(value) == "0 kB" && (m.access == "r--p" || m.access == "r-xp"):
			list = append(list, m)
		}
	}
	return list
}
