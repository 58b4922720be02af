package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"dlqwatch/internal/access"
)

const (
	// SocketName is the socket's name in the storage folder.
	SocketName = "dlqwatch.sock"
	// socketCheckInterval is how soon a socket is made again that was deleted, or that could not be made.
	socketCheckInterval = 2 * time.Second
	readTimeout         = 30 * time.Second
)

// ServeSocket serves the API on a socket in the storage folder until ctx ends. Failing to make the socket is only
// logged, and tried again. It closes tried after the first attempt.
func (s *Service) ServeSocket(ctx context.Context, tried chan<- struct{}) {
	mux := http.NewServeMux()
	s.Mount(mux)
	server := &http.Server{
		Handler: mux, ReadTimeout: readTimeout, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context {
			return access.WithLogin(context.WithoutCancel(ctx), access.Login{Rights: access.Rights{Role: access.Operator}, Local: true})
		},
	}
	var current *socket
	var failing bool
	for {
		if current == nil || !current.isInPlace() {
			current.close()
			var err error
			if current, err = listen(ctx, s.folder); err == nil {
				go func(listener net.Listener) { _ = server.Serve(listener) }(current.listener) // It ends when the listener is closed.
				s.warnOfOpenFolder()
			} else if !failing {
				s.log.Error("The socket for commands cannot be made: paging goes on, but `settle` and `silence` need --server", "err", err)
			}
			failing = err != nil
		}
		if tried != nil {
			close(tried)
			tried = nil
		}
		select {
		case <-time.After(socketCheckInterval):
		case <-ctx.Done():
			current.close()
			_ = server.Close() // A command that is cut off says that it is safe to repeat.
			return
		}
	}
}

func (s *Service) warnOfOpenFolder() {
	if info, err := os.Stat(s.folder); err == nil && info.Mode().Perm()&0o001 != 0 {
		s.log.Warn("Every user of this machine may enter the storage folder, and so read keys and settle letters: restrict it with chmod o-rwx", "path", s.folder)
	}
}

// socket is a listener with the file that stands for it.
type socket struct {
	listener *net.UnixListener
	path     string
	file     fs.FileInfo
}

// listen takes the place of a socket that a killed process has left, but not of one that answers.
func listen(ctx context.Context, folder string) (*socket, error) {
	s := &socket{path: filepath.Join(folder, SocketName)}
	if other, err := dial(ctx, folder); err == nil {
		_ = other.Close()
		return nil, fmt.Errorf("another process listens on %s", s.path)
	}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withSocketAddress(folder, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false)
	// The folder's permissions alone decide who may connect.
	if err = os.Chmod(s.path, 0o666); err == nil {
		s.file, err = os.Lstat(s.path)
	}
	if err != nil {
		_ = s.listener.Close()
		return nil, err
	}
	return s, nil
}

func (s *socket) isInPlace() bool {
	now, err := os.Lstat(s.path)
	return err == nil && os.SameFile(s.file, now)
}

// close leaves alone a file that is no longer this socket's. The socket may be nil.
func (s *socket) close() {
	if s == nil {
		return
	}
	if s.isInPlace() {
		_ = os.Remove(s.path) // The next start replaces one that stays.
	}
	_ = s.listener.Close()
}

func dial(ctx context.Context, folder string) (connection net.Conn, err error) {
	err = withSocketAddress(folder, func(address string) (err error) {
		connection, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return connection, err
}

// withSocketAddress gives use a path of the socket that fits an address, which has 108 bytes on Linux.
// A longer one is reached through the folder's file descriptor.
func withSocketAddress(folder string, use func(address string) error) error {
	path := filepath.Join(folder, SocketName)
	// An address that starts with @ would be an abstract socket, which no folder protects.
	if len(path) < len(syscall.RawSockaddrUnix{}.Path) && path[0] != '@' {
		return use(path)
	}
	opened, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := use(fmt.Sprintf("/proc/self/fd/%d/%s", opened.Fd(), SocketName)); err != nil {
		return fmt.Errorf("%s, whose path is too long for a socket's address: %w", path, err)
	}
	return nil
}
