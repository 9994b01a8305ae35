package syntax

import (
	"errors"
	"fmt"
	"strings"
)

// MaxGitSize bounds a git config file.
const MaxGitSize = 16 << 20

// A GitEntry is one setting in a git config file.
type GitEntry struct {
	Key   string // section[.subsection].name, in lower case but for the subsection
	Value string
	Bare  bool // it has no "=", which means true
	Line  int
}

// Split returns the key without its subsection, and the subsection.
func (e GitEntry) Split() (plain, subsection string, has bool) {
	first, last := strings.IndexByte(e.Key, '.'), strings.LastIndexByte(e.Key, '.')
	if first == last {
		return e.Key, "", false
	}
	return e.Key[:first] + e.Key[last:], e.Key[first+1 : last], true
}

// ParseGit returns the settings of one file, in order.
func ParseGit(data []byte) ([]GitEntry, error) {
	if len(data) > MaxGitSize {
		return nil, errors.New("the file is larger than 16 MiB; check that it is a git config file")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errors.New("line 1: git cannot read UTF-16; save the file as UTF-8")
	}
	s := gitScanner{text: strings.ReplaceAll(text, "\r\n", "\n"), line: 1}
	var entries []GitEntry
	var section string
	for s.text != "" {
		var err error
		switch c := s.next(); {
		case isGitSpace(c):
		case c == '#' || c == ';':
			s.skipLine()
		case c == '[':
			section, err = s.section()
		case IsLetter(c):
			var e GitEntry
			e, err = s.entry(section, c)
			entries = append(entries, e)
		default:
			err = errors.New(`expected [section] or name = value; start a comment with "#"`)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	return entries, nil
}

type gitScanner struct {
	text    string
	line    int  // of the byte last read
	newline bool // that byte ended its line
}

// next returns the next byte. Past the end, it returns newlines.
func (s *gitScanner) next() byte {
	if s.text == "" {
		return '\n'
	}
	if s.newline {
		s.line++
	}
	c := s.text[0]
	s.text, s.newline = s.text[1:], c == '\n'
	return c
}

func (s *gitScanner) skipLine() {
	for s.next() != '\n' {
	}
}

// section reads what follows a "[" and returns the prefix of its keys.
func (s *gitScanner) section() (string, error) {
	const malformed = `malformed section header; write [section] or [section "subsection"]`
	var name []byte
	c := s.next()
	for ; isKeyByte(c) || c == '.'; c = s.next() {
		name = append(name, c)
	}
	prefix := strings.ToLower(string(name)) + "."
	if c == ']' && len(name) > 0 {
		return prefix, nil
	}
	spaced := false
	for ; c != '\n' && isGitSpace(c); c = s.next() {
		spaced = true
	}
	if !spaced || c != '"' {
		return "", errors.New(malformed)
	}
	var sub []byte
	for c = s.next(); c != '"'; c = s.next() {
		if c == '\\' {
			c = s.next()
		}
		if c == '\n' || c == 0 {
			return "", errors.New(malformed)
		}
		sub = append(sub, c)
	}
	if s.next() != ']' {
		return "", errors.New(malformed)
	}
	return prefix + string(sub) + ".", nil
}

// entry reads the setting whose name starts with c.
func (s *gitScanner) entry(section string, c byte) (e GitEntry, err error) {
	e.Line = s.line
	var name []byte
	for ; isKeyByte(c); c = s.next() {
		name = append(name, c)
	}
	e.Key = section + strings.ToLower(string(name))
	for c == ' ' || c == '\t' {
		c = s.next()
	}
	switch c {
	case '\n':
		e.Value, e.Bare = "true", true
	case '=':
		e.Value, err = s.value()
	default:
		err = errors.New(`malformed setting; write name = value, with a name of letters, digits and "-"`)
	}
	return e, err
}

// value reads what follows an "=". Unquoted tabs within it are kept, where older
// versions of git turn them into spaces.
func (s *gitScanner) value() (string, error) {
	const escapes, meanings = `ntb\"`, "\n\t\b\\\""
	var value, spaces []byte
	for quoted := false; ; {
		c := s.next()
		if !quoted && (c == '#' || c == ';') {
			s.skipLine()
			c = '\n'
		}
		switch {
		case c == '\n' && quoted:
			return "", errors.New(`the quote is never closed; add a " at the end of the value`)
		case c == '\n':
			text, _, _ := strings.Cut(string(value), "\x00") // git holds C strings
			return text, nil
		case !quoted && isGitSpace(c):
			if len(value) > 0 {
				spaces = append(spaces, c)
			}
			continue
		}
		value, spaces = append(value, spaces...), spaces[:0]
		switch c {
		case '"':
			quoted = !quoted
		case '\\':
			c = s.next()
			if i := strings.IndexByte(escapes, c); i >= 0 {
				value = append(value, meanings[i])
			} else if c != '\n' {
				return "", errors.New(`unknown escape in the value; write a backslash as \\`)
			}
		default:
			value = append(value, c)
		}
	}
}

func isGitSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// IsLetter reports whether c is a letter of ASCII.
func IsLetter(c byte) bool  { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isKeyByte(c byte) bool { return IsLetter(c) || '0' <= c && c <= '9' || c == '-' }

// FormatGit writes entries so that git reads the same ones back.
func FormatGit(entries []GitEntry) []byte {
	// A subsection knows fewer escapes than a value, and never holds a newline.
	quoteSub := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quoteValue := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\b", `\b`)
	var data []byte
	var open string
	for _, e := range entries {
		plain, sub, hasSub := e.Split()
		header, name, inSection := strings.Cut(plain, ".")
		if !inSection {
			continue // git cannot look it up
		}
		if hasSub {
			header += ` "` + quoteSub.Replace(sub) + `"`
		}
		if header != open {
			open = header
			data = fmt.Appendf(data, "[%s]\n", header)
		}
		if e.Bare {
			data = fmt.Appendf(data, "\t%s\n", name)
		} else {
			data = fmt.Appendf(data, "\t%s = \"%s\"\n", name, quoteValue.Replace(e.Value))
		}
	}
	return data
}
