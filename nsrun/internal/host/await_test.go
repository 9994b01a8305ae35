//go:build linux

package host

import (
	"os"
	"testing"
)

func TestAwaitOutlastsASave(t *testing.T) {
	name, looks := t.TempDir()+"/.env", 0
	files := &Files{BeforeLookup: func(entry string) {
		if entry != name {
			return
		}
		if looks++; looks == 3 {
			if err := os.WriteFile(name, nil, 0o600); err != nil {
				t.Error(err)
			}
		}
	}}
	if files.Resolve(name).Exists() || !files.Await(name) || !files.Resolve(name).IsFile() {
		t.Error("the file was not found once it was back")
	}
	if files.Await(name + "~") {
		t.Error("a missing file was found")
	}
}
