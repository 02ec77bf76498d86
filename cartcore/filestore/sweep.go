package filestore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mcpcart/cartcore"
)

// Sweep implements [cartcore.Store]. It also removes the temporary files of
// crashed processes, and counts the carts that remain. A file that it cannot
// read is left for a person to look at.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	dir, err := os.Open(s.carts)
	if err != nil {
		return s.explain(err)
	}
	defer dir.Close()
	before, kept := s.count.Load(), int64(0)
	for ctx.Err() == nil {
		entries, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			s.count.Add(kept - before)
			return nil
		} else if err != nil {
			return s.explain(err)
		}
		for _, entry := range entries {
			id, isCart := strings.CutSuffix(entry.Name(), cartSuffix)
			switch stale := untouched(entry, now); {
			case isCart && (!stale || !s.removeExpired(ctx, id, now)):
				kept++
			case stale && strings.HasSuffix(entry.Name(), tempSuffix):
				_ = os.Remove(filepath.Join(s.carts, entry.Name())) // else the next sweep tries again
			}
		}
	}
	return s.explain(ctx.Err())
}

// untouched spares the sweep from opening files that cannot have expired.
func untouched(entry fs.DirEntry, now time.Time) bool {
	info, err := entry.Info()
	return err == nil && now.Sub(info.ModTime()) >= cartcore.Lifetime
}

func (s *Store) removeExpired(ctx context.Context, id string, now time.Time) bool {
	f, err := s.open(ctx, id, forWriting)
	if err != nil {
		return false
	}
	defer f.close()
	return f.cart.Expired(now) && os.Remove(f.file.Name()) == nil
}

// Each calls visit with every stored cart that can be read, in no order.
func (s *Store) Each(ctx context.Context, visit func(cartcore.Cart)) error {
	entries, err := os.ReadDir(s.carts)
	for _, entry := range entries {
		if cart, err := s.Get(ctx, strings.TrimSuffix(entry.Name(), cartSuffix)); err == nil {
			visit(cart)
		}
	}
	return s.explain(err)
}
