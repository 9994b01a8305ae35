//go:build linux

package testkit

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// The test binary runs three times: as started, then in new namespaces to mount
// the scratch space, then without the privilege for that to run the tests.
const (
	stageVar   = "NSRUN_TESTKIT_STAGE"
	stageMount = "mount"

	statusNoScratch = 99
)

// scratch is the tmpfs that holds every World. It is empty if there is none.
var scratch string

// Main runs a package's tests and exits. Call it from TestMain.
//
// The tests run with the caller's uid in a mount namespace of their own. It has
// a tmpfs at a place that nsrun neither hides nor replaces, which an ordinary
// user could not otherwise write to. All of it vanishes with the process.
func Main(m *testing.M) {
	if filepath.Base(os.Args[0]) == probeName {
		os.Exit(probe(os.Args[1:]))
	}
	switch stage := os.Getenv(stageVar); stage {
	case "":
		if status, ok := runInNamespaces(); ok {
			os.Exit(status)
		}
	case stageMount:
		fmt.Fprintln(os.Stderr, "testkit: no scratch space:", mountScratchAndExec())
		os.Exit(statusNoScratch)
	default:
		scratch = stage
	}
	os.Exit(m.Run())
}

func runInNamespaces() (status int, ok bool) {
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends.
	defer runtime.UnlockOSThread()

	uid, gid := os.Getuid(), os.Getgid()
	unprivileged := userNamespace(uid, gid)
	unprivileged.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	attempts := []*syscall.SysProcAttr{unprivileged}
	if uid == 0 {
		// Root stays the real root where it can, and else keeps all its ids.
		ids := []syscall.SysProcIDMap{{Size: 1 << 16}}
		attempts = []*syscall.SysProcAttr{
			{},
			{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true},
			unprivileged,
		}
	}
	for _, attr := range attempts {
		attr.Cloneflags |= unix.CLONE_NEWNS
		attr.Pdeathsig = unix.SIGKILL
		cmd := &exec.Cmd{
			Path: "/proc/self/exe", Args: os.Args, Env: append(os.Environ(), stageVar+"="+stageMount),
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attr,
		}
		if status, err := exitStatus(cmd.Run()); err == nil && status != statusNoScratch {
			return status, true
		}
	}
	return 0, false
}

// userNamespace asks for a user namespace in which the caller is uid and gid.
func userNamespace(uid, gid int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: os.Getgid(), Size: 1}},
	}
}

// mountScratchAndExec returns only if it fails.
func mountScratchAndExec() error {
	dir, err := emptySystemDir()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make / private: %w", err)
	}
	if err := unix.Mount("testkit", dir, "tmpfs", 0, "mode=755"); err != nil {
		return fmt.Errorf("mount %s: %w", dir, err)
	}
	if err := installPrograms(filepath.Join(dir, "bin")); err != nil {
		return err
	}
	if err := os.Setenv(stageVar, dir); err != nil {
		return err
	}
	runtime.LockOSThread() // Capabilities belong to a thread.
	if os.Getuid() != 0 {
		var none [2]unix.CapUserData
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	// What the caller left open or set must not show up in the tests.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited descriptors: %w", err)
	}
	unix.Umask(0o022)
	return unix.Exec("/proc/self/exe", os.Args, os.Environ())
}

// emptySystemDir finds a mount point that covers nothing the tests might need.
func emptySystemDir() (string, error) {
	for _, dir := range []string{"/srv", "/media", "/mnt", "/opt", "/usr/local/src", "/usr/local/games", "/var/opt", "/var/local"} {
		if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
			return filepath.EvalSymlinks(dir)
		}
	}
	return "", errors.New("found no empty directory to mount on; create /srv, /media or /mnt")
}

func installPrograms(bin string) error {
	if err := errors.Join(os.Mkdir(bin, 0o755), os.Chmod(bin, 0o755)); err != nil {
		return err
	}
	for name, source := range map[string]string{probeName: "/proc/self/exe", "nsrun": os.Getenv("NSRUN_BINARY")} {
		if source == "" {
			continue
		}
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		path := filepath.Join(bin, name)
		if err := errors.Join(os.WriteFile(path, data, 0o755), os.Chmod(path, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// startDir is where the go command finds the module, whatever tests do later.
var startDir, _ = os.Getwd()

var buildOnce = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "bin", "nsrun")
	if os.Getenv("NSRUN_BINARY") != "" {
		return path, nil
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/nsrun/nsrun/cmd/nsrun")
	cmd.Dir, cmd.Env = startDir, append(os.Environ(), "CGO_ENABLED=0") // as the README installs it
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build nsrun: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the path of nsrun: a copy of $NSRUN_BINARY, or else built on first use.
func Binary(t testing.TB) string {
	t.Helper()
	Need(t, scratch != "", "user and mount namespaces, and testkit.Main in TestMain")
	path, err := buildOnce()
	must(t, err)
	return path
}

// exitStatus turns the result of running a program into a shell's $?.
func exitStatus(err error) (int, error) {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return 0, err
	}
	if ws, ok := exit.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
		return 128 + int(ws.Signal()), nil
	}
	return exit.ExitCode(), nil
}
