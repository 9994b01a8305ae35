package option

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
)

// What a flag accepts is in range, and means the same when it is written plainly.
func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"80", "8080:80", "80:80", "0:1", "65536", "1:2:3", "0.5", "1.5GiB", "512 m", "1h30", "-1", "NaN"} {
		f.Add(seed)
	}
	publish := ports("HOST:INSIDE", func(s *Settings) *[]int { return &s.Policy.Publish }, mapPublished)
	f.Fuzz(func(t *testing.T, value string) {
		var s, again Settings
		p := &s.Policy
		if publish(&s, value) == nil {
			numbers := slices.Concat(p.Publish, p.Publish)
			for _, m := range p.PublishAt {
				numbers = append(numbers, m.Host, m.Inside)
			}
			if len(numbers) != 2 || slices.Min(numbers) < 1 || slices.Max(numbers) > math.MaxUint16 {
				t.Fatalf("the ports are %v", numbers)
			}
			_ = publish(&again, fmt.Sprint(numbers[0], ":", numbers[1]))
		}
		if setMaxMemory(&s, value) == nil {
			_ = setMaxMemory(&again, fmt.Sprint(p.MaxMemory))
		}
		if setMaxCPUs(&s, value) == nil {
			_ = setMaxCPUs(&again, fmt.Sprint(p.MaxCPUs))
		}
		if setTimeout(&s, value) == nil {
			_ = setTimeout(&again, p.Timeout.String())
		}
		if !reflect.DeepEqual(again, s) || p.MaxMemory < 0 || p.MaxCPUs < 0 || p.Timeout < 0 {
			t.Errorf("%+v was read back as %+v", s.Policy, again.Policy)
		}
	})
}
