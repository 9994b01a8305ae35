//go:build linux

package repo

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// sampleTable returns a table with a branch at id, a symbolic ref, and a log.
func sampleTable(id []byte) []byte {
	header := append([]byte("REFT\x01\x00\x10\x00"), make([]byte, 16)...)
	records := slices.Concat([]byte("\x00\x23HEAD\x00\x0crefs/heads/a"), []byte("\x00\x61refs/heads/a\x00"), id, []byte("\x00\x00\x1c\x00\x01"))
	table := slices.Concat(header, []byte{'r', 0, 0, byte(len(header) + blockHeader + len(records))}, records)
	log := bytes.NewBufferString("g\x00\x00\x18")
	stream := zlib.NewWriter(log)
	_, _ = stream.Write(id)
	stream.Close()
	fields := make([]byte, footerFields)
	binary.BigEndian.PutUint64(fields[24:], uint64(len(table)))
	return slices.Concat(table, log.Bytes(), header, fields)
}

// A commit is the proof that two repositories belong together, so none may be made up.
func FuzzCommitIDs(f *testing.F) {
	const id = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	raw, _ := hex.DecodeString(id)
	sample := sampleTable(raw)
	f.Add(sample, "")
	f.Add(sample[:len(sample)-9], "# pack-refs with: peeled\n"+id+" refs/heads/a\n"+strings.Repeat("0", 40)+" refs/b\n")
	f.Fuzz(func(t *testing.T, table []byte, packed string) {
		dir := t.TempDir()
		if err := errors.Join(
			os.Mkdir(dir+"/reftable", 0o700), os.WriteFile(dir+"/reftable/tables.list", []byte("a.ref\n"), 0o600),
			os.WriteFile(dir+"/reftable/a.ref", table, 0o600), os.WriteFile(dir+"/packed-refs", []byte(packed), 0o600),
		); err != nil {
			t.Fatal(err)
		}
		s := &site.Site{Facts: &host.Facts{Files: new(host.Files)}}
		ids, logs := commitIDs(s, dir), reftableLogs(s, dir)
		for found := range ids {
			if len(found) < len(id) || strings.Trim(found, "0") == "" || !strings.Contains(hex.EncodeToString(table)+" "+packed, found) {
				t.Errorf("%q was made up", found)
			}
		}
		if len(logs) > host.MaxConfig || bytes.Equal(table, sample) && (!ids[id] || !bytes.Equal(logs, raw)) {
			t.Errorf("found %v, and logs of %d bytes", ids, len(logs))
		}
	})
}
