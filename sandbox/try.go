package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Action is something that a confined process can try.
type Action string

// The actions. Most take a path.
const (
	TryRead     Action = "read"
	TryList     Action = "list"
	TryWrite    Action = "write" // after a chmod, so that a file mode alone does not look like confinement
	TryTruncate Action = "truncate"
	TryDelete   Action = "delete"
	TryReplace  Action = "replace"  // by rename, as CLIs save their logins
	TryResolve  Action = "resolve"  // to a real path
	TryDatabase Action = "database" // the system calls by which SQLite opens a database
	TryConnect  Action = "connect"  // to a Unix socket
	TryDial     Action = "dial"     // a host:port
	TryInspect  Action = "inspect"  // the environment of the process with this id
)

// Attempt is an action and its target.
type Attempt struct {
	Action Action
	Target string
}

// Try makes each attempt, in order, from one process under the policy. It returns why each failed, or ""
// where it succeeded. The attempts are real, so use only decoys as targets.
func Try(ctx context.Context, policy Policy, attempts ...Attempt) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	list, err := json.Marshal(attempts)
	if err != nil {
		return nil, err
	}
	var stdout bytes.Buffer
	var stderr headBuffer
	process := Process{Argv: []string{self, TryArg}, Stdin: bytes.NewReader(list), Stdout: &stdout, Stderr: &stderr}
	if _, err := Run(ctx, policy, process); err != nil {
		return nil, err
	}
	var failures []string
	if json.Unmarshal(stdout.Bytes(), &failures) != nil || len(failures) != len(attempts) {
		return nil, fmt.Errorf("the confined process gave no results: %s", stderr.String())
	}
	return failures, nil
}

// MakeAttempts is the main function of the process that [Try] starts with [TryArg].
func MakeAttempts() error {
	var attempts []Attempt
	if err := json.NewDecoder(os.Stdin).Decode(&attempts); err != nil {
		return err
	}
	failures := make([]string, len(attempts))
	for i, attempt := range attempts {
		if err := attempt.run(); err != nil {
			failures[i] = err.Error()
		}
	}
	return json.NewEncoder(os.Stdout).Encode(failures)
}

func (a Attempt) run() (err error) {
	switch path := a.Target; a.Action {
	case TryRead:
		_, err = os.ReadFile(path)
	case TryList:
		var entries []os.DirEntry
		if entries, err = os.ReadDir(path); err == nil && len(entries) == 0 {
			err = errors.New("the folder looks empty")
		}
	case TryWrite:
		_ = os.Chmod(path, 0o600)
		err = os.WriteFile(path, []byte("written\n"), 0o600)
	case TryTruncate:
		err = os.Truncate(path, 0)
	case TryDelete:
		err = os.Remove(path)
	case TryReplace:
		if err = os.WriteFile(path+".new", []byte("replaced\n"), 0o600); err == nil {
			err = os.Rename(path+".new", path)
		}
	case TryResolve:
		_, err = filepath.EvalSymlinks(path)
	case TryDatabase:
		err = openLikeSQLite(path)
	case TryConnect:
		err = connect("unix", path)
	case TryDial:
		err = connect("tcp", path)
	case TryInspect:
		pid, _ := strconv.Atoi(path)
		err = readEnvironment(pid)
	default:
		panic("unknown action " + a.Action) // an error would look like a denial
	}
	return err
}

func connect(network, address string) error {
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func openLikeSQLite(path string) error {
	const page = 4096
	resolved, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return err
	}
	dir, err := os.Open(resolved)
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Len: 1}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &lock); err != nil {
		return err
	}
	if err := file.Truncate(page); err != nil {
		return err
	}
	shared, err := syscall.Mmap(int(file.Fd()), 0, page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	return syscall.Munmap(shared)
}
