package cartcore

import (
	"slices"
	"strings"
	"time"
)

// The bounds of one cart.
const (
	MaxQuantity = 999            // of one product
	Lifetime    = 24 * time.Hour // of an open cart that nobody changes
)

// A Cart is what a [Store] keeps. Its JSON form is the stored format; shoppers
// see its [Summary].
type Cart struct {
	ID        string    `json:"id"`
	Owner     string    `json:"owner,omitempty"` // empty without sign-in
	Revision  int       `json:"revision"`        // rises with every change
	ChangedAt time.Time `json:"changedAt"`
	OrderID   string    `json:"orderId,omitempty"`
	Items     []Item    `json:"items"` // sorted by product id
	Receipts  Receipts  `json:"receipts,omitempty"`
}

// An Item is one line of a cart. It keeps the name and price that the product
// had when first added, so a later catalog cannot alter an order.
type Item struct {
	ProductID string `json:"productId"`
	Name      string `json:"name"`
	Quantity  int    `json:"quantity"`
	Price     Cents  `json:"priceCents"`
}

// A Summary is a cart as a shopper sees it. It does not name the cart.
type Summary struct {
	Status    string `json:"status"` // "open" or "ordered"
	OrderID   string `json:"orderId,omitempty"`
	Items     []Item `json:"items"`
	Subtotal  Cents  `json:"subtotalCents"`
	Tax       Cents  `json:"taxCents"`
	Total     Cents  `json:"totalCents"`
	TotalText string `json:"total"`
}

// A Quote is the state of a cart that a person was asked to agree to.
type Quote struct {
	Revision int   `json:"revision"`
	Total    Cents `json:"totalCents"`
}

// Ordered reports whether the cart has been checked out.
func (c Cart) Ordered() bool { return c.OrderID != "" }

// ExpiresAt returns when the cart expires. An order never does: ok is false.
func (c Cart) ExpiresAt() (at time.Time, ok bool) { return c.ChangedAt.Add(Lifetime), !c.Ordered() }

// Expired reports whether the cart has expired by now.
func (c Cart) Expired(now time.Time) bool {
	at, ok := c.ExpiresAt()
	return ok && !now.Before(at)
}

// Summary adds up the cart.
func (c Cart) Summary() Summary {
	s := Summary{Status: "open", OrderID: c.OrderID, Items: append([]Item{}, c.Items...)}
	if c.Ordered() {
		s.Status = "ordered"
	}
	for _, item := range c.Items {
		s.Subtotal += item.Price * Cents(item.Quantity)
	}
	s.Tax = s.Subtotal.Tax()
	s.Total = s.Subtotal + s.Tax
	s.TotalText = s.Total.String()
	return s
}

// Quote returns what a person would agree to by confirming the cart now.
func (c Cart) Quote() Quote { return Quote{c.Revision, c.Summary().Total} }

// An Addition asks for more of one product.
type Addition struct {
	ProductID      string
	Quantity       int
	IdempotencyKey string // optional
}

// add applies a, and reports whether that changed the cart.
func (c *Cart) add(a Addition) (changed bool, err error) {
	product, err := findProduct(a.ProductID)
	if err != nil {
		return false, err
	}
	if a.Quantity < 1 || a.Quantity > MaxQuantity {
		return false, badQuantity(a.Quantity)
	}
	// A retry is recognised first, so it succeeds even if the cart has since
	// been ordered or filled.
	receipts, repeat, err := c.Receipts.with(a)
	if err != nil || repeat {
		return false, err
	}
	if c.Ordered() {
		return false, ErrOrdered
	}
	i, found := slices.BinarySearchFunc(c.Items, product.ID, func(item Item, id string) int {
		return strings.Compare(item.ProductID, id)
	})
	if !found {
		c.Items = slices.Insert(c.Items, i, Item{ProductID: product.ID, Name: product.Name, Price: product.Price})
	}
	if held := c.Items[i].Quantity; held+a.Quantity > MaxQuantity {
		return false, Errorf(Limit, "quantity %d is too many: a line holds 1 to %d, and the cart has %d of %s, so there is room for %d more",
			a.Quantity, MaxQuantity, held, product.ID, MaxQuantity-held)
	}
	c.Items[i].Quantity += a.Quantity
	c.Receipts = receipts
	return true, nil
}

func badQuantity(got any) error {
	return Errorf(Invalid, "quantity %v is not a whole number from 1 to %d", got, MaxQuantity)
}
