package cartcore

import (
	"slices"
	"strings"
)

// A Product is something the shop sells.
type Product struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Price Cents  `json:"priceCents"`
}

// A Catalog is every product, sorted by id.
type Catalog struct {
	Currency string    `json:"currency"`
	Products []Product `json:"products"`
}

// Sorted by id, because ids are unique. The lamp and the mouse tie on price,
// so a sort by price has two right answers.
var products = []Product{
	{"cable", "USB-C cable", 1900},
	{"desk-mat", "Desk mat", 2900},
	{"headphones", "Headphones", 19900},
	{"keyboard", "Mechanical keyboard", 12900},
	{"lamp", "Desk lamp", 4500},
	{"monitor-arm", "Monitor arm", 8900},
	{"mouse", "Wireless mouse", 4500},
	{"webcam", "Webcam", 7900},
}

// ListCatalog returns a copy of the catalog.
func ListCatalog() Catalog { return Catalog{"USD", slices.Clone(products)} }

func findProduct(id string) (Product, error) {
	if i := slices.IndexFunc(products, func(p Product) bool { return p.ID == id }); i >= 0 {
		return products[i], nil
	}
	return Product{}, Errorf(Invalid, "productId %q is an unknown product; use one of %s", clip(id), productIDs())
}

func productIDs() string {
	ids := make([]string, len(products))
	for i, p := range products {
		ids[i] = p.ID
	}
	return strings.Join(ids, ", ")
}
