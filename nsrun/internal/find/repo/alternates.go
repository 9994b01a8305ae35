//go:build linux

package repo

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"path"
	"strings"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

// carryAlternates shows the object stores that repo borrows from. Nothing
// points back from those, so the proof is a commit that both repositories
// name. A run can know the commits of a public one, so a list that it may have
// written proves nothing.
func carryAlternates(s *site.Site, n *site.Needs, repo string, depth int) {
	const gitMaxDepth = 5
	list := repo + "/objects/info/alternates"
	if !s.Has(list) {
		return
	}
	writer := alternatesWriter(s.Record, list)
	if writer == "" {
		n.Use(s.Resolve(list))
	}
	for line := range strings.Lines(s.Text(list)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || depth > gitMaxDepth {
			continue
		}
		store := s.Follow(repo+"/objects", line)
		lender := path.Dir(store.Real)
		switch {
		case !store.IsDir() || n.Visible(store):
		case writer != "":
			n.Notice("--ro "+fault.Word(store.Real)+"; or, "+n.OfferToLock(list, writer),
				"git borrows objects from %s, which is hidden since a run could have written %s", fault.Word(store.Real), fault.Word(list))
		case path.Base(store.Real) == "objects" && shareCommit(s, repo, lender) && s.Carriable(store):
			n.ShowFile(store, plan.Read, plan.Because("git borrows objects from it"))
			carryAlternates(s, n, lender, depth+1)
		default:
			n.Notice("--ro "+fault.Word(store.Real), "git borrows objects from %s, which is hidden", fault.Word(store.Real))
		}
	}
}

// alternatesWriter returns the tree in which a run could have written a list of
// object stores. A project's own git directory is read-only, and counts only if it
// was recorded as a tree itself.
func alternatesWriter(record *locks.Record, list string) string {
	tree := record.Holder(locks.Writable, list)
	if mounts.Within(list, tree+"/.git") {
		tree = record.Holder(locks.Writable, tree)
	}
	if record.Has(locks.Used, list) {
		return ""
	}
	return tree
}

func shareCommit(s *site.Site, a, b string) bool {
	ours := commitIDs(s, a)
	for id := range commitIDs(s, b) {
		if ours[id] {
			return true
		}
	}
	// A log is compressed, and is searched rather than parsed.
	log := reftableLogs(s, b)
	for id := range ours {
		if raw, _ := hex.DecodeString(id); bytes.Contains(log, raw) {
			return true
		}
	}
	return false
}

// commitIDs returns the object names in a repository's branches and reflog.
func commitIDs(s *site.Site, repo string) map[string]bool {
	files := []string{repo + "/packed-refs", repo + "/logs/HEAD"}
	for _, entry := range s.List(repo + "/refs/heads") {
		if entry.Type()&fs.ModeType == 0 {
			files = append(files, repo+"/refs/heads/"+entry.Name())
		}
	}
	ids := map[string]bool{}
	for _, table := range reftables(s, repo) {
		for _, id := range reftableIDs(table) {
			ids[id] = true
		}
	}
	for _, file := range files {
		for word := range strings.FieldsSeq(s.Text(file)) {
			if len(word) >= 40 && strings.Trim(word, "0123456789abcdef") == "" && strings.Trim(word, "0") != "" {
				ids[word] = true
			}
		}
	}
	return ids
}
