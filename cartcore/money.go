package cartcore

import "fmt"

// Cents is an amount in whole US cents. It is never negative.
type Cents int64

// TaxPercent is the sales tax on a cart's subtotal.
const TaxPercent = 8

// Tax is the tax on c, rounded half up.
func (c Cents) Tax() Cents { return (c*TaxPercent + 50) / 100 }

// String formats c as dollars, such as "$180.36".
func (c Cents) String() string { return fmt.Sprintf("$%d.%02d", c/100, c%100) }
