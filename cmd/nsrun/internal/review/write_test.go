package review

import (
	"bufio"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/nsrun/nsrun/nsrun"
)

// Neither a patch nor a commit's message can steer the terminal or forge a line.
func FuzzEscapes(f *testing.F) {
	f.Add("diff --git a/a b/a\n@@ -1 +1 @@\n-a\tb\r\n+\x1b[2J\xff")
	f.Add("subject\x9b\n\nbody\n")
	steers := func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		w := writer{Writer: bufio.NewWriter(&out)}
		w.patch("# ", text, true)
		item := Item{Path: text, History: &nsrun.History{Commits: []nsrun.Commit{{ID: "e69de29b", Author: text, Message: text}}}}
		for _, line := range item.history(false) {
			w.line("", "# "+line)
		}
		_ = w.Flush()
		for line := range strings.Lines(out.String()) {
			if !strings.HasPrefix(line, "# ") || !utf8.ValidString(line) || strings.ContainsFunc(strings.TrimSuffix(line, "\n"), steers) {
				t.Errorf("wrote %q", line)
			}
		}
	})
}
