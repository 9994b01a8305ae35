//go:build linux

package cache

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
)

func FuzzRecord(f *testing.F) {
	f.Add([]byte(strings.ReplaceAll(".|17|18|1|a|1|f|19|a|0|0|0|0|", "|", "\x00") + recordEnd))
	f.Add([]byte("a\x001\x002\x009999999999\x00" + recordEnd))
	f.Add([]byte("a\x001\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		layer := t.TempDir()
		if err := os.WriteFile(layer+recordName, data, 0o600); err != nil {
			t.Fatal(err)
		}
		dirs := readRecord(layer)
		if (dirs != nil) != bytes.HasSuffix(data, []byte(recordEnd)) {
			t.Fatalf("%q gave %v", data, dirs)
		}
		overlap{dirs: dirs, changed: true}.record(layer)
		if again := readRecord(layer); dirs != nil && !reflect.DeepEqual(again, dirs) {
			t.Errorf("%v was read back as %v", dirs, again)
		}
	})
}
