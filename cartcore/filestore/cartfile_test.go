package filestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"mcpcart/cartcore"
)

var oneCable = cartcore.Addition{ProductID: "cable", Quantity: 1}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cables returns a store with a cart to which n cables were added one by one.
func cables(t *testing.T, n int) (store *Store, id, path string) {
	t.Helper()
	store = open(t, t.TempDir())
	shop := cartcore.NewShop(store)
	id = must(shop.Create(t.Context())).ID
	for range n {
		must(shop.Add(t.Context(), id, oneCable))
	}
	return store, id, must(store.path(id))
}

func TestACrashAtAnyByteOfAnAppend(t *testing.T) {
	store, id, path := cables(t, 2)
	whole := must(os.ReadFile(path))
	acknowledged := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1
	for size := acknowledged; size <= len(whole); size++ {
		must(0, os.WriteFile(path, whole[:size], 0o600))
		want := 2
		if size >= len(whole)-1 { // the record is whole, with or without its newline
			want = 3
		}
		must(cartcore.NewShop(store).Add(t.Context(), id, oneCable))
		if got := must(store.Get(t.Context(), id)).Items[0].Quantity; got != want {
			t.Fatalf("cut at byte %d: %d cables, want %d", size, got, want)
		}
	}
}

func TestADamagedLastLineIsNotPassedOver(t *testing.T) {
	store, id, path := cables(t, 2)
	must(0, os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte(`"quantity":2`), []byte(`"quantity":?`), 1), 0o600))
	if cart, err := store.Get(t.Context(), id); cartcore.CodeOf(err) != cartcore.Unavailable {
		t.Errorf("got %+v, %v", cart, err)
	}
}

func TestHistoryAndKeysAreBounded(t *testing.T) {
	store, id, path := cables(t, 300)
	if size := must(os.Stat(path)).Size(); size > compactBytes+1024 {
		t.Errorf("%d bytes after 300 additions", size)
	}
	add := func(key int) error {
		a := cartcore.Addition{ProductID: []string{"lamp", "mouse"}[key%2], Quantity: 1, IdempotencyKey: fmt.Sprint(key)}
		_, err := cartcore.NewShop(store).Add(t.Context(), id, a)
		return err
	}
	for key := range cartcore.MaxReceipts {
		must(0, add(key))
	}
	if err := add(cartcore.MaxReceipts); cartcore.CodeOf(err) != cartcore.Limit || !strings.Contains(err.Error(), "1000 idempotency keys") {
		t.Errorf("one key too many: %v", err)
	}
	must(0, add(0))
	if got := must(store.Get(t.Context(), id)).Revision; got != 300+cartcore.MaxReceipts {
		t.Errorf("revision %d", got)
	}
}

func TestAFullStoreRefusesUntilCartsExpire(t *testing.T) {
	dir := t.TempDir()
	for _, store := range []cartcore.Store{cartcore.NewMemoryStore(2), must(Open(dir, 2))} {
		shop := cartcore.NewShop(store)
		for range 2 {
			must(shop.Create(t.Context()))
			must(shop.Create(t.Context()))
			must(0, store.Sweep(t.Context(), time.Now()))
			if _, err := shop.Create(t.Context()); cartcore.CodeOf(err) != cartcore.Limit || !strings.Contains(err.Error(), "2 carts") {
				t.Errorf("%T: %v", store, err)
			}
			must(0, store.Sweep(t.Context(), time.Now().Add(cartcore.Lifetime+time.Minute)))
		}
	}
	if left := must(os.ReadDir(filepath.Join(dir, cartsDir))); len(left) > 0 {
		t.Errorf("left on disk: %v", left)
	}
}

func TestAWaitForALockedCartCanBeGivenUp(t *testing.T) {
	store, id, _ := cables(t, 1)
	defer must(store.open(t.Context(), id, forWriting)).close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := store.Get(ctx, id); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestASharedFolderKeepsItsMode(t *testing.T) {
	for others, want := range map[int]os.FileMode{0: 0o700, 1: 0o755} {
		dir := t.TempDir()
		must(0, os.Chmod(dir, 0o755))
		for range others {
			must(0, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
		}
		open(t, dir)
		if got := must(os.Stat(dir)).Mode().Perm(); got != want {
			t.Errorf("with %d other files the folder is %v", others, got)
		}
	}
}

// testdata/format1 was written by release 0.1.0. Never regenerate it: every
// later release must open it as it is.
func TestFormat1StillOpens(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/format1")))
	store := open(t, dir)
	if secret := must(store.Secret(t.Context())); secret != strings.Repeat("TESTSECRET", 5)+"AB" {
		t.Errorf("secret %q", secret)
	}
	found := map[string]cartcore.Cart{}
	must(0, store.Each(t.Context(), func(c cartcore.Cart) { found[c.Summary().Status+" "+c.Summary().TotalText] = c }))
	order := found["ordered $180.36"]
	if len(found) != 3 || found["open $0.00"].ID == "" || found["open $48.60"].ID == "" || order.ID == "" {
		t.Fatalf("found %+v", found)
	}
	retry := cartcore.Addition{ProductID: "cable", Quantity: 2, IdempotencyKey: "add-cables"}
	if _, err := cartcore.NewShop(store).Add(t.Context(), order.ID, retry); err != nil {
		t.Errorf("a stored idempotency key was not recognised: %v", err)
	}
}

// Whatever a file holds, it is either refused and left alone, or is a cart that
// a change can be stored in.
func FuzzCartFile(f *testing.F) {
	id := uuid.Nil.String()
	record := string(must(cartcore.Encode(cartcore.Cart{
		ID: id, ChangedAt: time.Unix(1, 0).UTC(), Items: []cartcore.Item{{ProductID: "lamp", Quantity: 1, Price: 1}},
	})))
	for _, seed := range []string{"", record, record + "\r\n\n", record + "\n" + record[:40], record + "\n\x00\x00", "null\n", `{"format":9}`} {
		f.Add([]byte(seed))
	}
	store := must(Open(f.TempDir(), 1))
	f.Fuzz(func(t *testing.T, content []byte) {
		path := must(store.path(id))
		must(0, os.WriteFile(path, content, 0o600))
		changed, err := store.Update(t.Context(), id, func(c *cartcore.Cart) error { c.Revision++; return nil })
		if err != nil {
			if cartcore.CodeOf(err) != cartcore.Unavailable || !bytes.Equal(must(os.ReadFile(path)), content) {
				t.Fatalf("refused with %v, or changed", err)
			}
		} else if read := must(store.Get(t.Context(), id)); read.Quote() != changed.Quote() || read.Quote().Total < 0 {
			t.Fatalf("wrote %+v, read %+v", changed, read)
		}
	})
}
