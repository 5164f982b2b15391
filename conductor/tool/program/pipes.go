package program

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The channel is made of named pipes in a folder that only one call can open. Unlike a socket, a pipe obeys the rules
// about files at every confinement level, needs no network, and may have a long path.
//
// A client makes two pipes of its own, and writes their name to a pipe that conduct reads, the door. It keeps its request pipe
// open until it has the reply, so conduct sees the end of that pipe if the client goes away.
const (
	door          = "door"
	requestSuffix = ".request"
	replySuffix   = ".reply"

	maxRequestBytes = 1 << 20
	maxClients      = 16
)

// Ask sends a request, such as ["run", "make test"], and waits for the reply. If ctx ends, conduct stops the command.
func Ask(ctx context.Context, pipes string, args []string) (Reply, error) {
	reply, err := ask(ctx, pipes, args)
	if err != nil {
		return reply, fmt.Errorf("conduct cannot be reached; the tool works only for its own call, and not inside a command: %w", err)
	}
	return reply, nil
}

func ask(ctx context.Context, pipes string, args []string) (reply Reply, err error) {
	entrance, err := os.OpenFile(filepath.Join(pipes, door), os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return reply, err
	}
	defer entrance.Close()
	name := rand.Text()
	var own [2]*os.File
	for i, suffix := range []string{requestSuffix, replySuffix} {
		path := filepath.Join(pipes, name+suffix)
		if own[i], err = makePipe(path); err != nil {
			return reply, err
		}
		defer os.Remove(path)
		defer own[i].Close()
	}
	requests, replies := own[0], own[1]
	if _, err := fmt.Fprintln(entrance, name); err != nil {
		return reply, err
	}
	if err := json.NewEncoder(requests).Encode(args); err != nil {
		return reply, err
	}
	stop := context.AfterFunc(ctx, func() { closeAll(requests, replies) })
	defer stop()
	err = json.NewDecoder(replies).Decode(&reply)
	return reply, err
}

// makePipe opens a new pipe for both reading and writing, which does not wait for the other side.
func makePipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// Listener is conduct's end of the channel. It trusts nothing in its folder, since the seat can write there.
type Listener struct {
	dir  string
	door *os.File
}

// Listen makes the folder dir, and the door in it.
func Listen(dir string) (*Listener, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	pipe, err := makePipe(filepath.Join(dir, door))
	if err != nil {
		return nil, err
	}
	return &Listener{dir: dir, door: pipe}, nil
}

// Close refuses later clients, and makes Serve return if its context has ended. It never waits.
func (l *Listener) Close() {
	go func() {
		_, _ = l.door.WriteString("\n") // on macOS, closing a pipe does not end a read
		closeAll(l.door)
	}()
}

// Serve calls handle for each request, concurrently. The context of a request ends when its client goes away.
func (l *Listener) Serve(ctx context.Context, handle func(context.Context, []string) Reply) {
	clients := make(chan struct{}, maxClients)
	for names := bufio.NewScanner(l.door); names.Scan() && ctx.Err() == nil; {
		select {
		case clients <- struct{}{}:
		case <-ctx.Done():
			return
		}
		name := names.Text()
		go func() {
			defer func() { <-clients }()
			l.answer(ctx, name, handle)
		}()
	}
}

func (l *Listener) answer(ctx context.Context, name string, handle func(context.Context, []string) Reply) {
	requests, err := l.openPipe(name+requestSuffix, unix.O_RDONLY)
	if err != nil {
		return
	}
	defer requests.Close()
	replies, err := l.openPipe(name+replySuffix, unix.O_WRONLY)
	if err != nil {
		return
	}
	defer replies.Close()
	var args []string
	readErr := json.NewDecoder(io.LimitReader(requests, maxRequestBytes)).Decode(&args)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, requests)
		cancel()
		close(gone)
	}()
	reply := Reply{Exit: ExitUsage, Notes: "The request is too long, or cannot be read.\n"}
	if readErr == nil {
		reply = handle(ctx, args)
	}
	_ = json.NewEncoder(replies).Encode(reply) // the client may be gone
	<-gone
}

// openPipe opens a client's pipe, and refuses anything else that may have been put in its place.
func (l *Listener) openPipe(name string, mode int) (*os.File, error) {
	if strings.Contains(name, "/") {
		return nil, fs.ErrInvalid
	}
	fd, err := unix.Open(filepath.Join(l.dir, name), mode|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var info unix.Stat_t
	if err := errors.Join(unix.Fstat(fd, &info), unix.SetNonblock(fd, false)); err != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, errors.Join(fs.ErrInvalid, err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), name), nil
}
