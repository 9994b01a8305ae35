//go:build linux

package differences

import (
	"strings"
	"testing"
)

// A line in another loader's dialect does not cost the lines before it.
func FuzzDotenv(f *testing.F) {
	f.Add("export B=\"two\nlines\"\nC=${A}\n")
	f.Add("B: yaml\nC='open\n")
	f.Fuzz(func(t *testing.T, rest string) {
		edits := readDotenv("A=1\n" + rest)
		if len(edits) == 0 || edits[0].Name != "A" || edits[0].Value != "1" || len(edits) > 2+strings.Count(rest, "\n")+strings.Count(rest, "\r") {
			t.Errorf("read %+v", edits)
		}
	})
}
