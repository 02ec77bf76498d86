// Package stores opens the store that CART_STORE names.
package stores

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mcpcart/cartcore"
	"mcpcart/cartcore/filestore"
)

// Open opens the store at location: "memory" or a folder.
func Open(_ context.Context, location string) (cartcore.Store, error) {
	switch {
	case strings.EqualFold(location, "memory"):
		return cartcore.NewMemoryStore(cartcore.MaxCarts), nil
	case strings.Contains(location, "://"):
		return nil, errors.New("CART_STORE is no store that this server knows; set it to memory or a folder")
	}
	store, err := filestore.Open(location, cartcore.MaxCarts)
	if err != nil {
		return nil, fmt.Errorf("%w; set CART_STORE to a folder that you can write to, or to memory", err)
	}
	return store, nil
}

// A Browser is a store that can be looked through without knowing a cart's id.
// Every durable store is one. No tool can do this; the experiments do.
type Browser interface {
	Each(ctx context.Context, visit func(cartcore.Cart)) error
}
