package toolconfig

import (
	"slices"
	"strings"
	"testing"
)

func FuzzCcache(f *testing.F) {
	f.Add("# c\ncache_dir = $HOME/.ccache\nmax_size=5G\nremote_storage = https://u:decoy@a.test|bearer-token=decoy\n")
	f.Add("compiler = a=b\r\njunk\n")
	f.Fuzz(func(t *testing.T, text string) {
		out, err := Ccache(input(text))
		if err != nil {
			return
		}
		for line := range strings.Lines(string(out.Data)) {
			if key, _, _ := strings.Cut(line, " = "); key != "cache_dir" && !slices.Contains(strings.Fields(ccachePlain), key) {
				t.Errorf("%q was kept", line)
			}
		}
	})
}
