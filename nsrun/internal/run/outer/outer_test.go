//go:build linux

package outer

import (
	"reflect"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/find/site"
)

// The command can rewrite the record.
func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"version":1,"project":"/p","network":"none","reach":["a.test:443"],"max_procs":9,"max_cpus":0.5,"tmpfs":["/t"],"handover":"e30="}`))
	f.Add([]byte(`{"version":1,"network":"host"}`))
	f.Add([]byte(`{"version":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := parse(data)
		if r == nil {
			return
		}
		if encoded, err := r.Encode(); err != nil || !reflect.DeepEqual(parse(encoded), r) {
			t.Errorf("%+v was written as %q, %v", r, encoded, err)
		}
		var limited site.Request
		limited.MaxProcs = 10
		if r.CheckSettings(limited, "none", nil, false) == nil && (r.Network != "none" || len(r.Reach) > 0 || r.MaxProcs == 0 || r.MaxProcs > 10) {
			t.Errorf("%+v passes for a stricter sandbox", r)
		}
	})
}
