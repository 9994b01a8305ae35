//go:build linux

package watch

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nsrun/nsrun/nsrun/internal/host"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestVersion1Opens(t *testing.T) {
	for name, vary := range map[string]func(string) string{
		"as written":       func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline":  strings.TrimSpace,
		"a line cut short": func(s string) string { return "file watched \"/p/cu" + s + "\nfile wat" },
	} {
		store := In(t.TempDir())
		if err := os.CopyFS(string(store), os.DirFS("testdata/watch-v1")); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{knownLog, "runs/ENDED", timesLog("/p")} {
			file = string(store) + "/" + file
			if err := os.WriteFile(file, []byte(vary(string(must(os.ReadFile(file))))), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		m := must(store.Load())
		known := map[Place]bool{{Top, "/p"}: true, {Start, "/p/sub"}: true, {File, "/p/sub/.nsrun.toml"}: true, {Link, "/p/a\xff\n\"b"}: true}
		marks := []Mark{{Place: Place{File, "/p/sub/.nsrun.toml"}, State: Digest([]byte{})}, {Place: Place{Top, "/p/in"}, State: "/p"}}
		spans := []span{{1e9 + 1, 2e9 + 1}, {5e9 + 1, 7e9 + 1}, {9e9 + 1, math.MaxInt64}}
		if !maps.Equal(m.Known, known) || !maps.Equal(m.seen, map[string]string{"/p/d/l": "3000000001"}) || !slices.Equal(m.Marks, marks) || !slices.Equal(m.spansOf("/p"), spans) {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func FuzzMarks(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/watch-v1/runs/ENDED")), "a\xff\n\"b")
	f.Fuzz(func(t *testing.T, log []byte, name string) {
		marks := parseMarks(log)
		if again := parseMarks(formatMarks(marks)); !slices.Equal(marks, again) {
			t.Errorf("%+v became %+v", marks, again)
		}
		added := Mark{Place: Place{Link, "/" + name}, State: name}
		if !slices.Contains(parseMarks(slices.Concat(log, formatMarks([]Mark{added}))), added) {
			t.Errorf("what came before swallowed %+v", added)
		}
	})
}

func FuzzSpans(f *testing.F) {
	f.Add([]byte("+1\n-2\n+5\n+4\n-3\n-9\n"))
	f.Fuzz(func(t *testing.T, log []byte) {
		spans := parseSpans(appendTime(log, "\n+", 7))
		if !slices.ContainsFunc(spans, func(s span) bool { return s.from <= 7 && s.to == math.MaxInt64 }) {
			t.Errorf("what came before swallowed a run's start: %v", spans)
		}
	})
}

func TestMergingLosesNoSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans []span
		for _, from := range rapid.SliceOf(rapid.Int64Range(0, 1000)).Draw(t, "starts") {
			spans = append(spans, span{from, from + rapid.Int64Range(0, 30).Draw(t, "length")})
		}
		n := rapid.IntRange(1, 8).Draw(t, "n")
		merged := merge(spans, n)
		for _, s := range spans {
			if len(merged) > n || !slices.ContainsFunc(merged, func(m span) bool { return m.from <= s.from && s.to <= m.to }) {
				t.Fatalf("%v is not in %v", s, merged)
			}
		}
	})
}

func TestLogsStayShortAndWholeUnderConcurrentRuns(t *testing.T) {
	store, dir := In(t.TempDir()), t.TempDir()
	const workers, runs = 8, 300
	visit := func(needs Needs) {
		needs.Store, needs.Trees = store, []string{dir}
		r, err := Begin(t.Context(), needs)
		if err != nil || r.Unkept != nil {
			t.Error(err, r)
			return
		}
		r.End()
	}
	want := map[Place]bool{}
	var group sync.WaitGroup
	for w := range workers {
		lasting := make([]Place, runs)
		for i := range lasting {
			lasting[i] = Place{File, fmt.Sprint(dir, "/", w, "-", i)}
			want[lasting[i]] = true
		}
		group.Go(func() {
			for _, place := range lasting {
				visit(Needs{Learn: []Place{place, {Top, place.Path + "-gone"}}, Marks: []Mark{{Place: place}}, Late: map[string][]Mark{dir: {{Place: place}}}})
			}
		})
	}
	group.Wait()
	for range 2000 {
		visit(Needs{})
	}
	visit(Needs{Learn: []Place{{Top, "/" + strings.Repeat("gone/", 800)}, {Top, "/" + strings.Repeat("lost/", 800)}, {Top, "/" + strings.Repeat("past/", 800)}}})
	m := must(store.Load())
	if !reflect.DeepEqual(m.Known, want) || len(m.Marks) > 0 {
		t.Errorf("%d places are known, want %d; %d marks are left", len(m.Known), len(want), len(m.Marks))
	}
	if times := must(os.ReadFile(string(store) + "/" + timesLog(dir))); len(times) > maxTimes || !bytes.HasPrefix(times, []byte("+")) {
		t.Errorf("the log of times has %d bytes", len(times))
	}
}

func TestSpanLastsUntilTheLastRunEnds(t *testing.T) {
	store, dir := In(t.TempDir()), t.TempDir()
	needs := Needs{Store: store, Trees: []string{dir}, Learn: []Place{{Top, dir}}}
	written := func(name string) bool {
		return must(store.Load()).Writer(&host.Files{}, dir+"/"+name) == dir
	}
	write := func(name string) {
		const tick = 20 * time.Millisecond // of the clock that stamps files
		time.Sleep(tick)
		must(os.Create(dir + "/" + name)).Close()
		time.Sleep(tick)
	}
	write("before")
	first, second := must(Begin(t.Context(), needs)), must(Begin(t.Context(), needs))
	first.End()
	write("during")
	second.End()
	write("between")
	must(Begin(t.Context(), needs)).End()
	if got := [...]bool{written("before"), written("during"), written("between"), written("missing")}; got != [...]bool{false, true, false, false} {
		t.Errorf("before, during, between and missing: %v", got)
	}
}
