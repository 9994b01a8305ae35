//go:build linux

// Package watch remembers what one run could do to the sandbox of the next.
//
// A sandbox depends on things that lie in the project: policy files, links, and
// the markers of the project's top. They cannot all be made read-only, since
// suites rewrite manifests, and a mount deep in a project breaks renames across
// it. So each run notes the state of those that it could write. What has changed
// by its end stops the runs that depend on it, until the user accepts the change.
// What changes between runs is the user's own doing.
//
// The store, in version 1 of its format, is:
//
//	STATE/watch-v1/known         the places that some sandbox has depended on; see [Kind]
//	STATE/watch-v1/runs/NAME     one run's marks; locked for as long as it runs
//	STATE/watch-v1/runs/ID.late  marks made later, for all that run in a tree
//	STATE/watch-v1/ID.times      when runs could write a tree; each holds a shared lock
//
// A tree is a project, a kept home, or a git object store outside the project. Each
// file is a log of lines, so that writers only append. A line of the first
// three is
//
//	KIND STATUS "PATH" "STATE"
//
// with Go's quoting, and the last line for a kind and path counts. A line of the
// fourth is "+TIME" when a run starts and "-TIME" when the last of them has ended,
// in Unix nanoseconds. Lines that do not parse are skipped.
package watch

import "path"

// A Store is the directory of one user's memory.
type Store string

// In returns the store in a state directory, whose path has no links.
func In(stateDir string) Store { return Store(path.Join(stateDir, "watch-v1")) }

const (
	knownLog    = "known"
	runsDir     = "runs"
	lateSuffix  = ".late"
	timesSuffix = ".times"
)
