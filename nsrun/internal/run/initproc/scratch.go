//go:build linux

package initproc

import (
	"path"

	"github.com/nsrun/nsrun/mounts"
)

// startScratch applies the Scratch mounts of list, in their order. It returns a function
// that applies again those which the host has changed, so that the changes show.
//
// After a failure a target is still read-only, and says so to whoever writes.
func startScratch(tree *mounts.Tree, w *watcher, list []mounts.Mount) (refresh func(appeared map[string]bool)) {
	var scratch []mounts.Mount
	for _, m := range list {
		if m.Kind != mounts.Scratch {
			continue
		}
		scratch = append(scratch, m)
		w.watch(path.Dir(m.Target) + "/")
		if m.Source == "" {
			w.watch(m.Target + "/") // while that is still the host's directory
		}
		_ = tree.Restore(m)
	}
	return func(appeared map[string]bool) {
		for _, m := range scratch {
			if appeared[path.Dir(m.Target)+"/"] || appeared[m.Target+"/"] {
				_ = tree.Restore(m)
			}
		}
	}
}
