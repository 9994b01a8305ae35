package main

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/cmd/nsrun/internal/option"
)

// This reaches the parser of every option's value too.
func FuzzCommandLine(f *testing.F) {
	for _, seed := range []string{
		"--timeout\n1h30m\n--tmp-size=1.5GiB\n--max-procs\n9\nA=b\ngo\ntest\n--quiet",
		"--copy\na:b\n--env=A_*\n--publish\n80\n--keep-fd=3\n--nested=false\n--\nconfig", "-\n-x", "--ro",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\n")
		var s option.Settings
		var command []string
		in, err := parse(slices.Clone(args), option.All())
		if err == nil {
			command, err = in.apply(&s)
		}
		if bad, ok := errors.AsType[*option.Error](err); err != nil && (!ok || bad.Hint == "") {
			t.Fatalf("an error without a hint: %v", err)
		}
		if !slices.Equal(command, args[len(args)-len(command):]) || s.Policy.Timeout < 0 || s.Policy.TmpSize < 0 || s.Policy.MaxProcs < 0 {
			t.Errorf("command %q, policy %+v", command, s.Policy)
		}
	})
}
