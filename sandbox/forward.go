package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
)

// This file keeps one local server reachable from a closed network. The supervisor listens on the server's address
// inside that network, and sends the listener to conduct over the control socket. conduct accepts the connections and
// relays them to the real server.

func checkForward(address string) error {
	host, _, err := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	if err != nil || host != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("%q is not a loopback address and port", address)
	}
	return nil
}

func sendListener(control *net.UnixConn, address string) error {
	if host, port, _ := net.SplitHostPort(address); host == "localhost" {
		address = "127.0.0.1:" + port
	}
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(parsed))
	if err != nil {
		return err
	}
	defer listener.Close()
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { _, _, sendErr = control.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(fd)), nil) })
	return errors.Join(err, sendErr)
}

func receiveListener(control *net.UnixConn) (net.Listener, error) {
	oob := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), oob)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(oob[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}

// forward relays each connection to address until stop is called.
func forward(listener net.Listener, address string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { relay(ctx, client, address) })
		}
	})
	return func() {
		listener.Close()
		cancel()
		relays.Wait()
	}
}

func relay(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	stop := context.AfterFunc(ctx, func() {
		client.Close()
		server.Close()
	})
	defer stop()
	copyAndClose := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		if tcp, ok := to.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}
	var upstream sync.WaitGroup
	upstream.Go(func() { copyAndClose(server, client) })
	copyAndClose(client, server)
	upstream.Wait()
}
