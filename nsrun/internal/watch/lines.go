//go:build linux

package watch

import (
	"slices"
	"strconv"
	"strings"
)

// The statuses of a line.
const (
	watched = "watched"
	frozen  = "frozen"
	over    = "over" // withdraws an earlier line
)

// appendLine starts with a newline too, which ends a line that a full disk cut.
func appendLine(log []byte, m Mark, status string) []byte {
	if len(log) == 0 {
		log = append(log, '\n')
	}
	log = append(log, string(m.Kind)+" "+status+" "...)
	log = append(strconv.AppendQuote(log, m.Path), ' ')
	return append(strconv.AppendQuote(log, m.State), '\n')
}

func formatMarks(marks []Mark) (log []byte) {
	for _, m := range marks {
		status := watched
		if m.Frozen {
			status = frozen
		}
		log = appendLine(log, m, status)
	}
	return log
}

// parseMarks returns what a log's lines add up to, in the order of the first
// line for each.
func parseMarks(log []byte) (marks []Mark) {
	index := map[Place]int{}
	for line := range strings.Lines(string(log)) {
		m, status, ok := parseLine(strings.TrimSpace(line))
		if !ok {
			continue
		}
		i, seen := index[m.Place]
		if !seen {
			i, index[m.Place], marks = len(marks), len(marks), append(marks, m)
		}
		if marks[i] = m; status == over {
			marks[i] = Mark{}
		}
	}
	return slices.DeleteFunc(marks, func(m Mark) bool { return m == Mark{} })
}

func parseLine(line string) (m Mark, status string, ok bool) {
	kind, line, _ := strings.Cut(line, " ")
	status, line, _ = strings.Cut(line, " ")
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return m, "", false
	}
	m.Kind, m.Frozen = Kind(kind), status == frozen
	m.Path, _ = strconv.Unquote(quoted)
	m.State, err = strconv.Unquote(strings.TrimPrefix(line[len(quoted):], " "))
	return m, status, err == nil && strings.HasPrefix(m.Path, "/") &&
		slices.Contains([]Kind{File, Link, Top, Start, Seen}, m.Kind) && (status == watched || status == frozen || status == over)
}
