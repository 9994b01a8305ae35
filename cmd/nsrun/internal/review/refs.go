package review

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nsrun/nsrun/cmd/nsrun/internal/render"
	"github.com/nsrun/nsrun/nsrun"
)

// refs returns a line for each of git's refs that is set or deleted. One that
// only moves into packed-refs is neither.
func (r *Review) refs() (lines []string, err error) {
	before, err := r.readRefs(func(c nsrun.Change) *nsrun.Version { return c.Old })
	if err != nil {
		return nil, err
	}
	after, err := r.readRefs(func(c nsrun.Change) *nsrun.Version { return c.New })
	if err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if value, kept := after[name]; !kept {
			lines = append(lines, fmt.Sprintf("git ref   %s (deleted)", render.Text(name)))
		} else if value != before[name] {
			lines = append(lines, fmt.Sprintf("git ref   %s (now %s)", render.Text(name), render.Text(fmt.Sprintf("%.80s", value))))
		}
	}
	return lines, nil
}

// readRefs returns the refs in one side of the changed files, by their paths.
func (r *Review) readRefs(side func(nsrun.Change) *nsrun.Version) (map[string]string, error) {
	packed, loose := map[string]string{}, map[string]string{}
	for _, item := range r.Changes {
		dir, file := path.Split(item.Path)
		gitDir, _, inRefs := strings.Cut(item.Path, "/refs/")
		if !inRefs {
			gitDir = dir
		}
		version := side(item.change)
		if !item.Git || gitMode(version) == "" || path.Base(gitDir) == "logs" || !inRefs && file != "HEAD" && file != "packed-refs" {
			continue
		}
		text, isText, err := readText(version)
		if err != nil {
			return nil, err
		}
		if !isText {
			text = "binary or large"
		}
		if inRefs || file == "HEAD" || !isText {
			loose[item.Path] = strings.TrimSpace(text)
			continue
		}
		for name, value := range packedRefs(text) {
			packed[dir+name] = value
		}
	}
	maps.Copy(packed, loose)
	return packed, nil
}

// packedRefs reads git's packed-refs file.
func packedRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if value, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && value != "#" {
			refs[name] = value
		}
	}
	return refs
}
