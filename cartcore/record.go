package cartcore

import (
	"fmt"
	"slices"

	"github.com/segmentio/encoding/json"
)

// Format is the version of the stored form of a cart.
const Format = 1

type record struct {
	Format int `json:"format"`
	Cart
}

// Encode returns the stored form of a cart: one line of JSON, without a newline.
func Encode(cart Cart) ([]byte, error) {
	if cart.Items == nil {
		cart.Items = []Item{}
	}
	data, err := json.Marshal(record{Format, cart})
	if err != nil {
		return nil, StoreFailure("the cart cannot be encoded", err)
	}
	return data, nil
}

// Decode reads the stored form of the cart with the given id. It refuses
// anything that [Encode] could not have written for that cart.
func Decode(id string, data []byte) (Cart, error) {
	var r record
	err := json.Unmarshal(data, &r)
	if err == nil && r.Format == Format && r.ID == id && r.sound() {
		return r.Cart, nil
	}
	// A later format may not fit today's fields, so read its version alone.
	var version struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &version) == nil && version.Format > Format {
		return Cart{}, StoreFailure(fmt.Sprintf("this cart is stored in format %d and this release reads format %d; "+
			"upgrade the server", version.Format, Format), fmt.Errorf("cart %s", id))
	}
	return Cart{}, StoreFailure("this cart's record is damaged; restore it, or call cart_create for a new cart",
		fmt.Errorf("cart %s", id))
}

func (c Cart) sound() bool {
	const maxPrice = 1 << 40 // keeps every total far inside an int64
	for i := 1; i < len(c.Items); i++ {
		if c.Items[i-1].ProductID >= c.Items[i].ProductID {
			return false
		}
	}
	return c.Items != nil && !c.ChangedAt.IsZero() && !slices.ContainsFunc(c.Items, func(item Item) bool {
		return item.ProductID == "" || item.Quantity < 1 || item.Quantity > MaxQuantity || item.Price <= 0 || item.Price > maxPrice
	})
}
