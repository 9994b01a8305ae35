//go:build linux

package locks_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/state/locks"
)

func open(t *testing.T, state string) *locks.Record {
	t.Helper()
	r, err := locks.Open(state)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func usedIn(r *locks.Record, tree string) []string { return locks.ReadUsed(r.Dir(tree)) }

func TestWatchV1Opens(t *testing.T) {
	for name, vary := range map[string]func(string) string{
		"as written":       func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline":  strings.TrimSpace,
		"a line cut short": func(s string) string { return "file watched \"/p/cu" + s + "\nfile wat" },
	} {
		state := t.TempDir()
		if err := os.CopyFS(state, os.DirFS("testdata")); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{"/watch-v1/known", "/watch-v1/runs/ENDED"} {
			data, err := os.ReadFile(state + file)
			if err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(state+file, []byte(vary(string(data))), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, when := range []string{"before the import", "after it"} {
			r := open(t, state)
			var pending []string
			for _, m := range r.Pending {
				pending = append(pending, fmt.Sprintf("%s %s %.4s", m.Kind, m.Path, m.State))
			}
			slices.Sort(pending)
			got := fmt.Sprint(pending, append(usedIn(r, "/p"), r.Imported...), usedIn(r, "/q"), r.Has(locks.Top, "/p"), r.Holder(locks.Writable, "/p/a/b"))
			if want := "[file /p/sub/.nsrun.toml e3b0 top /p/in /p] [/p/sub/.nsrun.toml] [] true/p"; got != want {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, when, got, want)
			}
			if err := r.Save(); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// The names are spelled out, as later versions must go on reading them.
func TestVersion1Opens(t *testing.T) {
	state := t.TempDir()
	dir := state + "/locks-v1/00d74baf14ea415c61646148"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"top": "/p", "writable": "/p", "home": "/p", "b6bd7c305accb18cdfa85091": "/p/f", "stray": "/p/g"} {
		if err := os.Symlink(text, dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	r := open(t, state)
	if !r.Has(locks.Top, "/p") || !r.Has(locks.Writable, "/p") || !r.Has(locks.KeptHome, "/p") || !slices.Equal(usedIn(r, "/p"), []string{"/p/f"}) {
		t.Errorf("facts are missing; the used files are %q", usedIn(r, "/p"))
	}
}

func TestConcurrentSavesLoseNothing(t *testing.T) {
	const workers, runs = 8, 50
	state := t.TempDir()
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for i := range runs {
				r, err := locks.Open(state)
				r.Add(locks.Used, fmt.Sprintf("/p/\xff\n%d/%d", w, i))
				r.Add(locks.Used, "/p/shared")
				if err == nil {
					err = r.Save()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if n := len(usedIn(open(t, state), "/p")); n != workers*runs+1 {
		t.Errorf("%d files are recorded", n)
	}
}
