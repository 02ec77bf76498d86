package filestore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"mcpcart/cartcore"
)

// A file is started afresh once it is larger than compactBytes and than
// compactLines copies of its cart, which bounds it whatever the cart's history.
const (
	compactBytes = 32 << 10
	compactLines = 16
)

// A cartFile is a cart's file, open and locked, and the cart in it.
type cartFile struct {
	file     *os.File
	cart     cartcore.Cart
	size     int64 // of the file
	end      int64 // of the last whole record; what follows was torn by a crash
	unclosed bool  // that record lacks its newline
}

func (f *cartFile) close() { _ = f.file.Close() } // frees the lock; writes were synced before

func (s *Store) open(ctx context.Context, id string, mode lockMode) (*cartFile, error) {
	path, err := s.path(id)
	if err != nil {
		return nil, err
	}
	f := &cartFile{}
	if f.file, f.size, err = openLocked(ctx, path, mode); err != nil {
		return nil, err
	}
	record, err := f.lastRecord()
	if err == nil {
		f.cart, err = cartcore.Decode(id, record)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// lastRecord finds the file's last whole record, reading only the file's end.
//
// A crash can leave the beginning of a record after it. That change was never
// acknowledged, so it is passed over. Anything else is returned for Decode to
// refuse: falling back to an earlier line would silently lose a change.
func (f *cartFile) lastRecord() ([]byte, error) {
	for window := int64(2 << 10); ; window *= 6 {
		start := max(0, f.size-window)
		data := make([]byte, f.size-start)
		if _, err := f.file.ReadAt(data, start); err != nil {
			return nil, err
		}
		cut := bytes.LastIndexByte(data, '\n') + 1
		lines, rest := bytes.TrimRight(data[:cut], " \t\r\n"), data[cut:]
		last := bytes.LastIndexByte(lines, '\n') + 1
		switch {
		case last == 0 && start > 0 && window < 1<<20:
			continue // the line may begin before the window
		case torn(rest):
			f.end = start + int64(cut)
			return lines[last:], nil
		default:
			f.end, f.unclosed = f.size, true
			return rest, nil
		}
	}
}

// torn reports whether rest is what an interrupted append leaves: part of a
// record, in which a power cut may have left blocks of zeros.
func torn(rest []byte) bool {
	return len(rest) == 0 || rest[0] == 0 || rest[0] == '{' && !json.Valid(rest)
}

// save makes f.cart the file's last record, durably.
func (s *Store) save(f *cartFile) error {
	line, err := cartcore.Encode(f.cart)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	if f.unclosed || f.end < f.size || f.size > max(compactBytes, compactLines*int64(len(line))) {
		return s.publish(f.file.Name(), line, os.Rename)
	}
	if _, err = f.file.WriteAt(line, f.end); err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		return errors.Join(err, f.file.Truncate(f.end)) // a refused change must not appear later
	}
	return nil
}

// publish makes a whole file appear at path, durably. place is [os.Rename] to
// replace what is there, or [os.Link] to fail if anything is.
func (s *Store) publish(path string, data []byte, place func(from, to string) error) error {
	temp, err := os.CreateTemp(s.carts, "*"+tempSuffix)
	if err != nil {
		return err
	}
	defer temp.Close()
	defer os.Remove(temp.Name())
	// Locked, so that nobody appends to it before its new name is durable.
	if err := syscall.Flock(int(temp.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := place(temp.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}
