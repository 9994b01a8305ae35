package config

import (
	"fmt"
	"slices"
	"strings"
)

// Attribute puts the file and line before an error about a value that came from
// one. The library knows a setting only as its flag, with which such an error
// starts. flagged reports whether the command line has a flag too.
func (c *Config) Attribute(err error, flagged func(name string) bool) error {
	if err == nil {
		return nil
	}
	flag, rest, _ := strings.Cut(err.Error(), " ")
	for _, f := range slices.Backward(c.Files) {
		for _, e := range slices.Backward(f.active(c.flags.Profiles)) {
			if !e.Applied || flag != "--"+e.Option.Name {
				continue
			}
			if e.Option.Key.List && e.starts(rest) || !e.Option.Key.List && !flagged(e.Option.Name) {
				return fmt.Errorf("%s:%d: %w", f.Path, e.Line, err)
			}
		}
	}
	return err
}

// starts reports whether text begins with the entry's value, quoted or not.
func (e Entry) starts(text string) bool {
	value := e.Value
	if e.path != "" {
		value = e.path
	}
	return slices.ContainsFunc([]string{value, "'" + value + "'"}, func(word string) bool {
		return strings.HasPrefix(text, word+":") || strings.HasPrefix(text, word+" ")
	})
}
