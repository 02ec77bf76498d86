package filestore

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"mcpcart/cartcore"
)

// lockWait bounds the wait for a cart that a stalled process has locked.
const lockWait = 10 * time.Second

type lockMode struct{ open, lock int }

var (
	forReading = lockMode{os.O_RDONLY, syscall.LOCK_SH}
	forWriting = lockMode{os.O_RDWR, syscall.LOCK_EX}
)

// openLocked opens and locks the file at path, and returns its size. The kernel
// drops the lock when the file is closed or its process dies.
//
// It polls, because a blocking flock holds a thread and cannot be given up.
func openLocked(ctx context.Context, path string, mode lockMode) (*os.File, int64, error) {
	deadline := time.Now().Add(lockWait)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		file, size, err := tryLocked(path, mode)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return file, size, err
		}
		if time.Now().After(deadline) {
			return nil, 0, cartcore.StoreFailure("another request has kept this cart locked for "+lockWait.String(), err)
		}
		select {
		case <-ctx.Done():
			return nil, 0, cartcore.StoreFailure("the request ended while it waited for this cart", ctx.Err())
		case <-time.After(rand.N(pause)):
		}
	}
}

func tryLocked(path string, mode lockMode) (_ *os.File, size int64, err error) {
	file, err := os.OpenFile(path, mode.open, 0)
	if err != nil {
		return nil, 0, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	if err := syscall.Flock(int(file.Fd()), mode.lock|syscall.LOCK_NB); err != nil {
		return nil, 0, err
	}
	// The last holder may have replaced or removed the file after it was opened here.
	locked, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	named, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !os.SameFile(locked, named) {
		return nil, 0, syscall.EWOULDBLOCK
	}
	return file, locked.Size(), nil
}
