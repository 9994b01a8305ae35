//go:build linux

package watch

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nsrun/nsrun/nsrun/internal/statedir"
)

// A span is a time in which some run could write a tree, in Unix nanoseconds.
// After a run that was killed, it lasts until another finds that out.
type span struct{ from, to int64 }

// A log that passes maxTimes bytes is cut down to keptSpans.
const (
	maxTimes  = 64 << 10
	keptSpans = 1000
)

func timesLog(tree string) string { return statedir.ID(tree) + timesSuffix }

// holds reports whether a file whose ctime is t may have been changed in s.
func (s span) holds(t time.Time) bool {
	slack := int64(0)
	if t.Nanosecond() == 0 { // a file system that rounds down
		slack = int64(2 * time.Second)
	}
	return s.from <= t.UnixNano()+slack && t.UnixNano() <= s.to
}

func parseSpans(log []byte) (spans []span) {
	for line := range strings.FieldsSeq(string(log)) {
		at, err := strconv.ParseInt(line[1:], 10, 64)
		open := len(spans) > 0 && spans[len(spans)-1].to == math.MaxInt64
		switch {
		case err != nil || at < 0:
		case line[0] == '+' && open:
			spans[len(spans)-1].from = min(spans[len(spans)-1].from, at)
		case line[0] == '+':
			spans = append(spans, span{at, math.MaxInt64})
		case line[0] == '-' && open && at >= spans[len(spans)-1].from:
			spans[len(spans)-1].to = at
		}
	}
	return spans
}

func appendTime(log []byte, sign string, at int64) []byte {
	return append(strconv.AppendInt(append(log, sign...), at, 10), '\n')
}

// merge returns at most n spans that cover all of spans. It fills the shortest
// gaps, in which the user is the least likely to have changed anything.
func merge(spans []span, n int) (merged []span) {
	if len(spans) <= n {
		return spans
	}
	spans = slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.from, b.from) })
	gaps := make([]int64, len(spans)-1)
	for i := range gaps {
		gaps[i] = spans[i+1].from - spans[i].to
	}
	slices.Sort(gaps)
	filled := gaps[len(gaps)-n]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.from-merged[last].to <= filled {
			merged[last].to = max(merged[last].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// startSpan notes that a run can now write tree.
func startSpan(ctx context.Context, root *os.Root, tree string) (*log, error) {
	l, err := openLog(ctx, root, timesLog(tree), unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	// Files are stamped by this clock, which lags the other.
	var now unix.Timespec
	if err = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now); err == nil {
		_, err = l.Write(appendTime(nil, "\n+", now.Nano()))
	}
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// endSpan ignores errors, after which the span only lasts longer.
func endSpan(l *log) {
	defer l.Release()
	if !l.alone() {
		return
	}
	endLate(l)
	_, _ = l.Write(appendTime(nil, "-", time.Now().UnixNano()))
	info, err := l.Stat()
	// From Linux 6.13, changing a file that was just looked at brings the clock that
	// stamps files up to date. What the user does next then falls after the span.
	_ = l.Chmod(0o600)
	if err != nil || info.Size() <= maxTimes {
		return
	}
	if data, err := l.content(); err == nil {
		var short []byte
		for _, s := range merge(parseSpans(data), keptSpans) {
			short = appendTime(appendTime(short, "+", s.from), "-", s.to)
		}
		l.rewrite(short)
	}
}
