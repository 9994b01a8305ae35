package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nsrun/nsrun/cmd/nsrun/internal/option"
)

// An approval is the stored record of `nsrun config trust` for one file.
type approval struct {
	Version int `json:"version"`
	// File is for people: JSON cannot hold every path, so the record's name is
	// what ties it to the file.
	File string `json:"file"`
	// Content and Paths are SHA-256 digests: of the file, and of where its paths
	// lead, sorted and joined with NUL bytes.
	Content string `json:"content"`
	Paths   string `json:"paths"`
}

const approvalVersion = 1

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// approvalPath returns where a file's approval is kept, or "" if nowhere.
func approvalPath(file string) string {
	base := baseDir("XDG_STATE_HOME")
	if base == "" {
		return ""
	}
	return filepath.Join(base, "nsrun", "approvals", digest(file)+".json")
}

func (f *File) approval() approval {
	var targets []string
	for _, e := range f.Entries {
		for _, name := range e.paths() {
			target, _ := resolve(name)
			targets = append(targets, name+"\x00"+target)
		}
	}
	slices.Sort(targets)
	return approval{approvalVersion, f.Path, digest(string(f.content)), digest(strings.Join(targets, "\x00"))}
}

// lookUp compares the file with its approval. A damaged one counts as none.
func (c *Config) lookUp(f *File) (Standing, error) {
	name := approvalPath(f.Path)
	if info, err := os.Lstat(name); err != nil || owner(info) != os.Getuid() || info.Mode()&0o022 != 0 {
		return Unapproved, nil
	}
	data, err := readRegular(name)
	if err != nil {
		return Unapproved, nil
	}
	var stored approval
	err = json.Unmarshal(data, &stored)
	switch now := f.approval(); {
	case stored.Version > approvalVersion:
		return Unapproved, &option.Error{Cause: "the approval of " + f.Path + " was written by a newer nsrun", Hint: "upgrade nsrun, or run nsrun config untrust and then nsrun config trust"}
	case err != nil || stored.Version != approvalVersion:
		return Unapproved, nil
	case stored.Content != now.Content:
		return Changed, nil
	case stored.Paths != now.Paths:
		return Redirected, nil
	}
	c.rely(name, data)
	return Approved, nil
}

// Approve records that one of the project's files, as it was read, may widen
// the sandbox.
func (c *Config) Approve(f *File) error {
	name := approvalPath(f.Path)
	if name == "" {
		return &option.Error{Cause: "there is no place to keep approvals", Hint: "set HOME or XDG_STATE_HOME, or use --trust-config"}
	}
	if err := c.guardApproval(f); err != nil {
		return err
	}
	data, err := json.MarshalIndent(f.approval(), "", "  ")
	if err == nil {
		err = replace(name, append(data, '\n'))
	}
	if err != nil {
		return &option.Error{Cause: fmt.Sprintf("cannot record the approval: %v", err), Hint: "set XDG_STATE_HOME to a directory that you can write, or use --trust-config"}
	}
	return nil
}

// replace writes a private file so that a reader sees all of it or none.
func replace(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".new-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one to report
	}
	return err
}

// Revoke deletes the approvals of the project's files that a run here would
// read, even if they are now broken or gone, and returns their paths.
func Revoke(flags option.Settings) (revoked []string, err error) {
	site, err := newSite(flags)
	if err != nil {
		return nil, err
	}
	for _, dir := range site.dirs {
		if !site.inProject(dir) {
			continue
		}
		file := filepath.Join(dir, Name)
		if err := os.Remove(approvalPath(file)); err == nil {
			revoked = append(revoked, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return revoked, &option.Error{Cause: fmt.Sprintf("cannot withdraw the approval of %s: %v", file, err), Hint: "check the permissions of that directory"}
		}
	}
	return revoked, nil
}
