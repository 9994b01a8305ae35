//go:build linux

package filetree

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"
)

// Any name comes back from the journals as it went in.
func FuzzJournals(f *testing.F) {
	f.Add("7 40555 \"/p/a\"\n8 100000 \"/p/b", "/p/a", uint64(9), uint32(0o100400))
	f.Add(`{"version":1,"moves":[{"name":"a\\xff","inode":7}]}`, "a \"b\"\n\\\xff", uint64(0), uint32(0))
	f.Fuzz(func(t *testing.T, earlier, name string, inode uint64, mode uint32) {
		m := Modes{Journal: t.TempDir() + "/modes"}
		want := savedMode{inode, mode}
		if err := errors.Join(os.WriteFile(m.Journal, []byte(earlier+"\n"), 0o600), m.save(name, want), m.Load()); err != nil {
			t.Fatal(err)
		}
		if got, ok := m.saved[name]; !ok || got != want {
			t.Errorf("%q has %v among %v", name, got, m.saved)
		}
		var stage, again journal
		_ = json.Unmarshal([]byte(earlier), &stage)
		stage.Moves = append(stage.Moves, move{Name: Literal(name), Inode: inode})
		data, err := json.Marshal(stage)
		if err = errors.Join(err, json.Unmarshal(data, &again)); err != nil || !reflect.DeepEqual(again, stage) {
			t.Errorf("%+v was read back as %+v, %v", stage, again, err)
		}
	})
}
