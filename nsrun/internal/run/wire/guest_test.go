//go:build linux

package wire

import (
	"reflect"
	"testing"
)

// The other end may be another program.
func FuzzGuestMessages(f *testing.F) {
	kinds := []reflect.Type{reflect.TypeFor[Welcome](), reflect.TypeFor[Guest](), reflect.TypeFor[GuestSignal](), reflect.TypeFor[GuestEvent]()}
	for _, kind := range kinds {
		message := reflect.New(kind).Elem()
		fill(message)
		f.Add(encode(nil, message))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range kinds {
			got, again, d := reflect.New(kind).Elem(), reflect.New(kind).Elem(), decoder{rest: data}
			if d.decode(got); d.err != nil {
				continue
			}
			d = decoder{rest: encode(nil, got)}
			if d.decode(again); d.err != nil || len(d.rest) > 0 || !reflect.DeepEqual(again.Interface(), got.Interface()) {
				t.Errorf("%+v was read back as %+v, %v", got, again, d.err)
			}
		}
	})
}
