package cartcore

import (
	"errors"
	"fmt"
)

// A Code is the kind of an [Error], for programs to act on.
type Code string

// The kinds of error.
const (
	Invalid     Code = "invalid"     // an argument is wrong
	NotFound    Code = "not_found"   // the cart is unknown, expired or somebody else's
	Conflict    Code = "conflict"    // the cart's state forbids the change
	Limit       Code = "limit"       // a documented bound was reached
	Unavailable Code = "unavailable" // the store failed; the caller made no mistake
)

// An Error is a failure whose message is fit to show a shopper or a model.
type Error struct {
	Code    Code
	Message string
	Cause   error // for the operator's log only: it may name paths and hosts
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an [Error] with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of err, or "" if it is no [Error].
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Errors that callers and stores match or return.
var (
	ErrNoCart  = Errorf(NotFound, "unknown or expired cart: call cart_create for a new one")
	ErrOrdered = Errorf(Conflict, "the cart is already ordered and cannot change: call cart_create for a new one")
	ErrEmpty   = Errorf(Conflict, "the cart is empty: call cart_add_item before checking out")
	ErrChanged = Errorf(Conflict, "the cart changed after its total was shown")
)

// StoreFailure reports that a store could not do its work. The reason reaches
// the shopper; the cause does not.
func StoreFailure(reason string, cause error) error {
	return &Error{Code: Unavailable, Message: "the cart store failed: " + reason, Cause: cause}
}

// StoreFull reports that a store holds as many carts as it may.
func StoreFull(limit int) error {
	return Errorf(Limit, "the store is at its limit of %d carts: try again when some have expired", limit)
}

// clip shortens a caller's text before an error quotes it.
func clip(s string) string {
	if short := fmt.Sprintf("%.60s", s); len(short) < len(s) {
		return short + "…"
	}
	return s
}
