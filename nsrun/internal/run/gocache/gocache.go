//go:build linux

// Package gocache is a GOCACHEPROG that reads the host's build cache and writes another.
// Importing it is enough: when the binary is executed under [Name], it never reaches main.
package gocache

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Name is the base of the helper's argv[0]. Its arguments are the sandbox's cache and
// the host's.
const Name = "nsrun-gocache"

func init() {
	if len(os.Args) != 3 || path.Base(os.Args[0]) != Name {
		return
	}
	c := cache{os.Args[1], os.Args[2]}
	// A suite that names a cache of its own means that one alone.
	if chosen := os.Getenv("GOCACHE"); path.IsAbs(chosen) && chosen != c[0] {
		c = cache{chosen}
	}
	// The runtime's monitor thread wakes every 20 µs in a burst of requests, and timer slack
	// lets it sleep. In a cgo build the call fails, harmlessly.
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(10*time.Millisecond), 0)
	if err := c.serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, Name+":", err)
		syscall.Exit(1)
	}
	// Not os.Exit, which would run the exit hooks of a test binary.
	syscall.Exit(0)
}

// The messages are those of cmd/go/internal/cacheprog.
type request struct {
	ID                 int64
	Command            string
	ActionID, OutputID []byte
	BodySize           int64
}

type response struct {
	ID            int64
	Err           string    `json:",omitempty"`
	KnownCommands []string  `json:",omitempty"`
	Miss          bool      `json:",omitempty"`
	OutputID      []byte    `json:",omitempty"`
	Size          int64     `json:",omitempty"`
	Time          time.Time `json:",omitzero"`
	DiskPath      string    `json:",omitempty"`
}

// A cache is directories in Go's own format. Only the first is written.
type cache []string

func (c cache) serve(from io.Reader, to io.Writer) error {
	in, out := json.NewDecoder(bufio.NewReaderSize(from, 1<<16)), json.NewEncoder(to)
	answer := response{KnownCommands: []string{"get", "put"}}
	for {
		var r request
		if err := cmp.Or(out.Encode(answer), in.Decode(&r)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var body []byte
		if r.BodySize > 0 {
			if err := in.Decode(&body); err != nil {
				return err
			}
		}
		if r.Command == "put" {
			answer = c.put(r, body)
		} else {
			answer = c.get(r.ActionID)
		}
		answer.ID = r.ID
	}
}

func file(dir string, id []byte, kind string) string {
	name := hex.EncodeToString(id)
	return dir + "/" + name[:min(len(name), 2)] + "/" + name + "-" + kind
}

// expired dates the host's entries, as a pass outside says nothing of the sandbox. go drops a
// test's result from before its last cleaning, which is the zero time if there was none. It
// ignores the date of anything else.
var expired = time.Time{}.Add(-time.Hour)

// get leaves it to go to find that an output is missing or cut short, as go always checks.
func (c cache) get(action []byte) response {
	for i, dir := range c {
		r, found := parseEntry(readEntry(file(dir, action, "a")))
		if !found {
			continue
		}
		r.DiskPath = file(dir, r.OutputID, "d")
		if i > 0 {
			r.Time = expired
		}
		return r
	}
	return response{Miss: true}
}

// entrySize is that of "v1 ACTION OUTPUT SIZE TIME\n".
const entrySize = len("v1    \n") + 2*64 + 2*20

func parseEntry(entry string) (r response, ok bool) {
	fields := strings.Fields(entry)
	if len(fields) != 5 || fields[0] != "v1" || !strings.HasSuffix(entry, "\n") {
		return r, false
	}
	id, idErr := hex.DecodeString(fields[2])
	size, sizeErr := strconv.ParseInt(fields[3], 10, 64)
	made, madeErr := strconv.ParseInt(fields[4], 10, 64)
	return response{OutputID: id, Size: size, Time: time.Unix(0, made)}, cmp.Or(idErr, sizeErr, madeErr) == nil
}

// readEntry returns nothing if there is none. go waits for thousands of these, and
// package os would make three times the calls.
func readEntry(name string) string {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	data := make([]byte, entrySize)
	n, _ := syscall.Read(fd, data)
	return string(data[:max(n, 0)])
}

func (c cache) put(r request, body []byte) response {
	output := file(c[0], r.OutputID, "d")
	entry := fmt.Appendf(nil, "v1 %x %x %20d %20d\n", r.ActionID, r.OutputID, len(body), time.Now().UnixNano())
	// Entries have one size, and are overwritten in place: renaming over a file makes ext4 write to the disk.
	if err := cmp.Or(replace(output, body), overwrite(file(c[0], r.ActionID, "a"), entry, 0)); err != nil {
		return response{Err: err.Error()}
	}
	return response{DiskPath: output}
}

// replace never shows a part of a file to another go command.
func replace(name string, data []byte) error {
	if old, err := os.ReadFile(name); err == nil && bytes.Equal(old, data) {
		return nil
	}
	temporary := fmt.Sprintf("%s.%d", name, os.Getpid())
	if err := overwrite(temporary, data, os.O_TRUNC); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return os.Rename(temporary, name)
}

func overwrite(name string, data []byte, flags int) error {
	if err := os.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
