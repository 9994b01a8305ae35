//go:build linux

package host

import (
	"cmp"
	"path"
	"slices"

	"github.com/nsrun/nsrun/mounts"
)

// ConfigName is the project's settings file.
const ConfigName = ".nsrun.toml"

func manifests() []string {
	return []string{
		"go.work", "go.mod", "Cargo.toml", "package.json", "deno.json", "pyproject.toml", "setup.py", "pixi.toml", "Gemfile",
		"pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts", "composer.json", "mix.exs",
		"cabal.project", "stack.yaml", "dune-project",
	}
}

// FindProject looks from start up to ceiling for a repository, else for a
// manifest, and else takes start. It also returns each directory on the way that
// has either.
func (f *Files) FindProject(start, ceiling string) (project string, marked []string) {
	var repository, module string
	for dir := start; dir != "/" && mounts.Within(dir, ceiling); dir = path.Dir(dir) {
		// A link counts wherever it leads, or a run could leave one that stops counting.
		has := func(name string) bool { return f.Has(dir + "/" + name) }
		switch {
		case has(".git"):
			repository = cmp.Or(repository, dir)
		case slices.ContainsFunc(manifests(), has):
			module = cmp.Or(module, dir)
		default:
			continue
		}
		marked = append(marked, dir)
	}
	return cmp.Or(repository, module, start), marked
}
