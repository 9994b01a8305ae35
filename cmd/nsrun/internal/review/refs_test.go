package review

import (
	"maps"
	"strings"
	"testing"
)

func FuzzPackedRefs(f *testing.F) {
	f.Add("# pack-refs with: peeled\n1111 refs/tags/v1\n^2222\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs := packedRefs(text + "\n3333 refs/heads/main")
		if refs["refs/heads/main"] != "3333" || !maps.Equal(packedRefs(text), packedRefs(strings.ReplaceAll(text, "\n", "\r\n"))) {
			t.Errorf("%q gave %q", text, refs)
		}
	})
}
