//go:build linux

package watch

import (
	"bytes"
	"os"
	"path"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/gitindex"
	"github.com/nsrun/nsrun/nsrun/internal/host"
)

// Walking a whole project would cost many times the rest of a start.
const (
	searchedDirs    = 64
	searchedEntries = 2000
)

// Found is what a search finds.
type Found struct {
	Lasting []Place
	// Passing has the repositories that git does not track. Suites make and delete
	// those all the time, so they are not worth remembering.
	Passing []Place
}

// Search finds the policy files and repositories in a project before any run has
// used them: all that git tracks, and others near the top. gitDir may be empty.
func Search(project, gitDir string) Found {
	found := nearTop(project)
	// An index that is split names the file with the rest.
	for index, depth := "index", 0; gitDir != "" && index != "" && depth < 2; depth++ {
		var more []Place
		more, index = tracked(project, gitDir+"/"+index)
		found.Lasting = append(found.Lasting, more...)
	}
	return found
}

// nearTop walks breadth first. It enters no other mount, which could hang.
func nearTop(project string) (found Found) {
	top, err := unix.Open(project, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return found
	}
	defer unix.Close(top)
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV}
	dirs, left := []string{"."}, searchedEntries
	for i := 0; i < min(len(dirs), searchedDirs) && left > 0; i++ {
		fd, err := unix.Openat2(top, dirs[i], &how)
		if err != nil {
			continue
		}
		dir := os.NewFile(uintptr(fd), path.Join(project, dirs[i]))
		entries, _ := dir.ReadDir(left)
		dir.Close()
		left -= len(entries)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case name == host.ConfigName:
				found.Lasting = append(found.Lasting, Place{File, dir.Name() + "/" + name})
			case name == ".git":
				found.Passing = append(found.Passing, Place{Top, dir.Name()})
			case entry.IsDir() && !strings.HasPrefix(name, ".") && name != "node_modules":
				dirs = append(dirs, dirs[i]+"/"+name)
			}
		}
	}
	return found
}

// tracked maps the index, as a large one would stay on the heap for the whole run.
func tracked(project, index string) (found []Place, shared string) {
	file, size, err := host.OpenRegular(index)
	if err != nil {
		return nil, ""
	}
	defer file.Close()
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, ""
	}
	defer func() { _ = unix.Munmap(data) }()
	// A run with --git-write could truncate it meanwhile.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	places, shared, _ := gitindex.Collect(data, func(e gitindex.Entry) (Place, bool) {
		switch {
		case e.Mode == gitindex.Submodule:
			return Place{Top, path.Join(project, string(e.Name))}, true
		case bytes.HasSuffix(e.Name, []byte("/"+host.ConfigName)):
			return Place{File, path.Join(project, string(e.Name))}, true
		}
		return Place{}, false
	})
	for _, place := range places {
		if !strings.HasPrefix(place.Path, project+"/") {
			continue
		}
		found = append(found, place)
		// A submodule has an index of its own, of which its top file matters most.
		if file := place.Path + "/" + host.ConfigName; place.Kind == Top && unix.Access(file, unix.F_OK) == nil {
			found = append(found, Place{File, file})
		}
	}
	return found, shared
}
