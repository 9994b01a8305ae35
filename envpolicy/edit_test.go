package envpolicy

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParseEdit(f *testing.F) {
	for _, seed := range []string{"A", "A_*", "A=", "A=b=c", "=", "A*B", "A*=b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		edit, err := ParseEdit(spec)
		if err == nil && edit.Op == Set && !slices.Equal(Build(nil, edit).Environ(), []string{spec}) || err == nil && edit.Op == Pass && edit.Name != spec {
			t.Errorf("%q became %+v", spec, edit)
		}
	})
}

func FuzzMakeflags(f *testing.F) {
	f.Add(` -j4 --jobserver-auth=3,4 -- CC=a\ b TOKEN:=x --eval=TOKEN=y \`)
	f.Fuzz(func(t *testing.T, value string) {
		keep := func(name string) bool { return name != "TOKEN" }
		filtered := filterMakeflags(value, keep)
		if slices.ContainsFunc(makeWords(filtered), func(word string) bool { return strings.HasPrefix(word, "TOKEN=") }) || filterMakeflags(filtered, keep) != filtered {
			t.Errorf("%q became %q", value, filtered)
		}
	})
}
