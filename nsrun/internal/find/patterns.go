//go:build linux

package find

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// maxWalk is how many directory entries the patterns of one run may look at.
const maxWalk = 100_000

// maxLookups ends a pattern such as {a,b}{a,b}..., which asks about the same few
// directories without end.
const maxLookups = 10 * maxWalk

var errLongWalk = errors.New("too many entries")

// expandPatterns replaces each pattern among the hidden paths by what it matches.
func expandPatterns(s *site.Site, hidden []string) (names []string, err error) {
	walk := &walk{left: maxWalk, listed: map[string][]fs.DirEntry{}}
	patient := true
	for _, name := range hidden {
		dir, pattern := splitPattern(s.Files, s.UserPath(name))
		if pattern == "" {
			// A missing path stops the run, so one that stays missing ends the waiting.
			if patient {
				patient = s.Await(s.UserPath(name))
			}
			names = append(names, name)
			continue
		}
		matches, err := doublestar.Glob(patternFS{walk, dir, pattern}, pattern, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
		if errors.Is(err, errLongWalk) {
			return nil, site.Refusal(plan.Hidden, name, fmt.Sprintf("matching it would look at more than %d directory entries", maxWalk)).
				Fix("start the pattern further down, as in 'services/**/.env*', or limit its depth, as in '*/.env*'")
		} else if err != nil {
			return nil, site.Refusal(plan.Hidden, name, err).Fix("close each [ and {, or put \\ before one that is part of a name")
		}
		for _, match := range matches {
			file := s.Resolve(path.Join(dir, match))
			// A link may lead nowhere, or to what the sandbox cannot do without.
			_, private := s.HoldsPrivate(file.Real)
			needed := private || plan.IsSystemDir(file.Real) || mounts.Within(s.Dir, file.Real)
			if file.Exists() && (len(file.Links) == 0 || !needed) {
				names = append(names, path.Join(dir, match))
			}
		}
	}
	// The command could open up a directory of the caller's that the walk could not read.
	for _, dir := range walk.closed {
		if file := s.Resolve(dir); file.IsDir() && file.UID == s.UID {
			names = append(names, dir)
		}
	}
	return names, nil
}

// splitPattern cuts name after its longest part that exists, which is literal
// whatever it holds. The pattern is empty if the rest is none.
func splitPattern(files *host.Files, name string) (dir, pattern string) {
	const special = "*?[{"
	if !strings.ContainsAny(name, special) {
		return name, ""
	}
	for dir = name; !files.Resolve(dir).Exists(); {
		dir = dir[:strings.LastIndexByte(dir, '/')]
	}
	if pattern = strings.Trim(name[len(dir):], "/"); !strings.ContainsAny(pattern, special) {
		return name, ""
	}
	return files.Resolve(dir).Real, path.Clean(pattern)
}

// A walk lists each directory once, and only so many entries in all.
type walk struct {
	left    int
	lookups int
	listed  map[string][]fs.DirEntry
	closed  []string // the directories that could not be read
}

// exhausted counts a lookup, and reports whether it is one too many.
func (w *walk) exhausted() bool {
	w.lookups++
	return w.lookups > maxLookups
}

func (w *walk) list(dir string) ([]fs.DirEntry, error) {
	if w.exhausted() {
		return nil, errLongWalk
	}
	if entries, ok := w.listed[dir]; ok {
		return entries, nil
	}
	// The dot asks for permission to search it, too.
	file, err := os.Open(dir + "/.")
	if err != nil {
		w.closed = append(w.closed, dir)
		return nil, nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(w.left + 1)
	w.listed[dir] = entries
	w.left -= len(entries)
	if w.left < 0 {
		return nil, errLongWalk
	}
	return entries, nil
}

// A patternFS is dir as one pattern sees it. Unlike os.DirFS, it takes names that
// are not UTF-8.
type patternFS struct {
	walk         *walk
	dir, pattern string
}

func (patternFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (f patternFS) Stat(name string) (fs.FileInfo, error) {
	if f.walk.exhausted() {
		return nil, errLongWalk
	}
	info, err := os.Stat(path.Join(f.dir, name))
	if err != nil {
		return nil, fs.ErrNotExist
	}
	return info, nil
}

// ReadDir leaves out git's and npm's directories unless the pattern names them.
// They are large, and a mask in node_modules would stop npm from replacing it.
func (f patternFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := f.walk.list(path.Join(f.dir, name))
	return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
		return (e.Name() == ".git" || e.Name() == "node_modules") && !strings.Contains(f.pattern, e.Name())
	}), err
}
