package cartcore

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// MaxReceipts is how many idempotency keys one cart remembers.
const MaxReceipts = 1000

// Receipts records what each idempotency key added to a cart, as a run of
// "#HASH=QUANTITY PRODUCT;" where HASH is the first 8 bytes of the key's
// SHA-256 in hex. Hashing bounds the size whatever keys a client invents, and
// one flat string is copied, searched and stored far faster than a map.
type Receipts string

// with returns r with a receipt for a, or repeat if it already has that one.
func (r Receipts) with(a Addition) (_ Receipts, repeat bool, err error) {
	if a.IdempotencyKey == "" {
		return r, false, nil
	}
	hash := sha256.Sum256([]byte(a.IdempotencyKey))
	key, added := fmt.Sprintf("#%x=", hash[:8]), fmt.Sprintf("%d %s", a.Quantity, a.ProductID)
	if _, rest, found := strings.Cut(string(r), key); found {
		if earlier, _, _ := strings.Cut(rest, ";"); earlier != added {
			return r, false, Errorf(Conflict, "idempotencyKey %q was already used on this cart to add %s: "+
				"repeat those arguments to retry, or use a new key for a new addition", clip(a.IdempotencyKey), earlier)
		}
		return r, true, nil
	}
	if strings.Count(string(r), ";") >= MaxReceipts {
		return r, false, Errorf(Limit, "the cart is at its limit of %d idempotency keys: "+
			"add without an idempotencyKey, or call cart_create for a new cart", MaxReceipts)
	}
	return r + Receipts(key+added+";"), false, nil
}
