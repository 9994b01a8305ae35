package files

import (
	"os"
	"testing"
)

// Whatever is in the file, a package's failure and leak show in the sum.
func FuzzPackages(f *testing.F) {
	f.Add([]byte(`{"version":1,"packages":[{"status":0,"package":"b"},{"status":2,"leaked":true,"package":"a"}]}`))
	f.Add([]byte(`{"packages":[null,{"packages":[{}]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		report := Report{Name: t.TempDir() + "/report.json"}
		if err := os.WriteFile(report.Name, data, 0o600); err != nil {
			t.Fatal(err)
		}
		packages, unlock, err := report.takePackages("")
		if err != nil {
			t.Fatal(err)
		}
		unlock()
		if all := sum(append(packages, reportJSON{Status: 1, Leaked: true})); all.Status == 0 || !all.Leaked || len(all.Packages) != len(packages)+1 {
			t.Errorf("the sum is %+v", all)
		}
	})
}
