//go:build linux

// Package gotest finds what a test binary needs when go test starts it.
package gotest

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/mounts"
	"github.com/nsrun/nsrun/nsrun/internal/fault"
	"github.com/nsrun/nsrun/nsrun/internal/find/site"
	"github.com/nsrun/nsrun/nsrun/internal/host"
	"github.com/nsrun/nsrun/nsrun/internal/plan"
)

// isGoTest reports whether the command is a test binary as `go test` starts
// one. That is the one case in which arguments bear on the sandbox.
func isGoTest(s *site.Site, n *site.Needs) bool {
	args := n.Args
	if len(args) < 2 || !strings.Contains(args[0], "/") || !slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, "-test.") }) {
		return false
	}
	binary := s.Resolve(s.Absolute(args[0]))
	name := path.Base(binary.Real)
	// The second is what the debugger Delve calls a binary that it builds.
	return (strings.HasSuffix(name, ".test") || strings.HasPrefix(name, "__debug_bin")) && startsWith(binary, "\x7fELF")
}

// startsWith reports whether file is a regular one that begins with magic.
func startsWith(file host.Path, magic string) bool {
	if !file.IsFile() {
		return false
	}
	opened, err := host.OpenRegular(unix.AT_FDCWD, file.Real, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer opened.Close()
	head := make([]byte, len(magic))
	n, err := io.ReadFull(opened, head)
	return err == nil && string(head[:n]) == magic
}

// A Package is one whose tests the go command is running.
type Package struct {
	// Dir is relative to the project, as in "./store".
	Dir string
	// Run is the same for all packages of one go command: the name of its work directory.
	Run string
}

// GrantBuildDir makes the directory writable that the go command made for this
// one package, and reads the test log and coverage data back from.
func GrantBuildDir(s *site.Site, n *site.Needs) (pkg Package) {
	if !isGoTest(s, n) {
		return pkg
	}
	binary := s.Resolve(s.Absolute(n.Args[0]))
	dir := s.Resolve(path.Dir(binary.Real))
	numbered := func(name, prefix string) bool {
		digits, ok := strings.CutPrefix(path.Base(name), prefix)
		return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
	}
	if binary.IsFile() && numbered(dir.Real, "b") && numbered(path.Dir(dir.Real), "go-build") && dir.UID == s.UID && s.Carriable(binary) {
		n.KeepWay(binary, plan.Because("the test binary"))
		n.ShowFile(dir, plan.Write, plan.Because("go test's directory for this package"))
		if mounts.Within(s.Resolve(s.Getenv("GOCOVERDIR")).Real, dir.Real) {
			n.Admit("GOCOVERDIR", "go test")
		}
		pkg = Package{Dir: s.Dir, Run: path.Base(path.Dir(dir.Real))}
		if mounts.Within(s.Dir, s.Project) {
			pkg.Dir = "." + s.Dir[len(s.Project):]
		}
	}
	return pkg
}

// StageOutputs sends the test binary's other outputs through the outbox, as
// binding their directories would expose whatever lies beside them.
func StageOutputs(s *site.Site, n *site.Needs) error {
	if !isGoTest(s, n) {
		return nil
	}
	args := slices.Clone(n.Args)
	n.Args = args
	outputDir := s.Dir
	for name, value := range testFlags(args) {
		if name == "outputdir" {
			outputDir = s.Absolute(value.get())
		}
	}
	for name, value := range testFlags(args) {
		to, tree := host.Path{}, true
		switch name {
		case "coverprofile", "cpuprofile", "memprofile", "blockprofile", "mutexprofile", "trace":
			to, tree = s.Follow(outputDir, value.get()), false
		case "fuzzcachedir", "gocoverdir":
			to = s.Follow(s.Dir, value.get())
		case "outputdir":
			to = s.Follow(outputDir, "_artifacts")
		}
		if link, planted := s.PlantedLinkForWriting(to); planted {
			return fault.New("-test.%s: the link %s could have been made by an earlier run", name, fault.Word(link)).Fix("remove it, or name where it leads")
		}
		if to.Real == "" || value.get() == "" || plan.IsSystemPath(to.Real) {
			continue
		}
		export := site.Export{To: to.Real, Tree: tree}
		if cause := forbiddenOutput(s, n, export); cause != "" {
			return fault.New("-test.%s: refusing to write to %s: %s", name, fault.Word(to.Real), cause).Fix("send it to a file or directory of its own")
		}
		value.set(stage(s, n, name, export, value.get()))
	}
	return nil
}

// forbiddenOutput returns why no argument may send output there, if it may not.
func forbiddenOutput(s *site.Site, n *site.Needs, export site.Export) string {
	// A directory that is copied out can gain files at any depth.
	deep := export.Tree && !writesInPlace(s, n, export.To)
	reaches := func(name string) bool {
		return name != "" && (mounts.Within(export.To, name) || deep && mounts.Within(name, export.To))
	}
	hides := func(m plan.Grant) bool { return m.Access == plan.Hide && reaches(m.Path) }
	switch {
	case deep && s.TooWide(export.To):
		return "it is a home, or holds many programs' files"
	case path.Base(export.To) == host.ConfigName || reaches(s.Dirs.Config.Real) || reaches(s.Dirs.State.Real):
		return "nsrun's settings are kept there"
	case inGitDir(s, export.To) || reaches(s.GitDir) || deep && s.Resolve(export.To+"/.git").Exists():
		return "it is in a git directory, or holds one"
	case deep && mounts.Within(s.Project, export.To):
		return "it holds the project"
	case n.Holder(export.To).Access == plan.Hide || slices.ContainsFunc(slices.Collect(s.Hidden.Grants()), hides),
		!writesInPlace(s, n, export.To) && slices.ContainsFunc(n.Masks(), hides):
		return "it is hidden, or holds something that is"
	}
	return ""
}

// inGitDir reports whether name lies in any repository's git directory. One
// that the project itself lies in, as a worktree may, does not count.
func inGitDir(s *site.Site, name string) bool {
	for ; name != "/" && name != s.Project; name = path.Dir(name) {
		if path.Base(name) == ".git" || s.Resolve(name+"/HEAD").IsFile() && s.Resolve(name+"/objects").IsDir() {
			return true
		}
	}
	return false
}

// writesInPlace reports whether the command can write name without the outbox.
func writesInPlace(s *site.Site, n *site.Needs, name string) bool {
	holder := n.Holder(name)
	return holder.ShowsHost() && (holder.Access == plan.Write || holder.Path == s.Project && holder.Access == plan.Layered)
}

// stage returns where the binary is to write an output that ends at export.To.
func stage(s *site.Site, n *site.Needs, flag string, export site.Export, given string) string {
	if writesInPlace(s, n, export.To) {
		if export.Tree {
			return given
		}
		return export.To
	}
	export.Name = flag + "-" + strconv.Itoa(len(n.Exports))
	staged := site.Outbox + "/" + export.Name
	n.Add(plan.Grant{Path: site.Outbox, Access: plan.Dir, Origin: plan.Because("outputs that are copied out")})
	if export.Tree {
		n.Add(plan.Grant{Path: staged, Access: plan.Dir, Origin: plan.Because("copied out to " + export.To)})
	}
	switch corpus := s.Resolve(export.To); {
	case flag == "outputdir":
		export.Name += "/_artifacts"
	case flag == "fuzzcachedir" && corpus.IsDir():
		seedCorpus(s, n, corpus, staged)
	}
	n.Exports = append(n.Exports, export)
	return staged
}

// seedCorpus lets fuzzing go on from the inputs that it has found before, which
// lie in a directory for each fuzz test. Nothing else there is shown.
func seedCorpus(s *site.Site, n *site.Needs, corpus host.Path, staged string) {
	origin := plan.Because("the fuzz cache")
	copier := site.NewCopier(n, origin)
	for _, test := range s.List(corpus.Real) {
		if !test.IsDir() {
			continue
		}
		from, to := corpus.Real+"/"+test.Name(), staged+"/"+test.Name()
		for _, entry := range s.List(from) {
			input := s.Resolve(from + "/" + entry.Name())
			if len(input.Links) > 0 || !startsWith(input, "go test fuzz v1") {
				continue
			}
			n.Add(plan.Grant{Path: to, Access: plan.Dir, Origin: origin})
			if copier.Copy(input, to+"/"+entry.Name()) != nil {
				n.Notice("go clean -fuzzcache makes it smaller", "fuzzing starts from only a part of the cache in %s", fault.Word(corpus.Real))
				return
			}
		}
	}
}

// A flagValue is the value of a flag, in place among the arguments.
type flagValue struct {
	arg    *string
	prefix string
}

func (v flagValue) get() string  { return (*v.arg)[len(v.prefix):] }
func (v flagValue) set(s string) { *v.arg = v.prefix + s }

// testFlags yields the -test.NAME flags, taking the next argument as the value
// of one that has no "=".
func testFlags(args []string) func(func(string, flagValue) bool) {
	return func(yield func(string, flagValue) bool) {
		for i := 1; i < len(args) && args[i] != "--"; i++ {
			flag, _, joined := strings.Cut(args[i], "=")
			name, ok := strings.CutPrefix(strings.TrimPrefix(flag, "-"), "test.")
			switch {
			case !ok || !strings.HasPrefix(flag, "-"):
			case joined && !yield(name, flagValue{&args[i], flag + "="}):
				return
			case !joined && i+1 < len(args) && !yield(name, flagValue{arg: &args[i+1]}):
				return
			}
		}
	}
}
