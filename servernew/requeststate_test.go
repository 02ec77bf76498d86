package main

import (
	"strings"
	"testing"
	"time"

	"mcpcart/cartcore"
)

var (
	testSigner = &signer{[]string{strings.Repeat("k", 32)}}
	testState  = requestState{CartID: "cart", Shopper: "owner", Quote: cartcore.Quote{Revision: 2, Total: 18036}, Expires: 100}
)

func TestAStateIsGoodForOneCartAndPersonAndAWhile(t *testing.T) {
	token, _ := testSigner.sign(testState)
	for _, row := range []struct {
		cart, shopper    string
		now              int64
		vouches, refused bool
	}{
		{"cart", "owner", 99, true, false},
		{"cart", "owner", 100, false, false},
		{"other", "owner", 99, false, true},
		{"cart", "other", 99, false, true},
		{"cart", "", 100, false, true},
	} {
		quote, err := testSigner.verify(token, row.cart, row.shopper, time.Unix(row.now, 0))
		if (quote != nil && *quote == testState.Quote) != row.vouches || (err != nil) != row.refused {
			t.Errorf("%+v: %v, %v", row, quote, err)
		}
	}
}

func FuzzOnlyTheSignedTokenVerifies(f *testing.F) {
	token, _ := testSigner.sign(testState)
	f.Add(token + "=")
	f.Add(token + "\n")
	for i := range token {
		f.Add(token[:i] + string(token[i]^1) + token[i+1:])
	}
	f.Fuzz(func(t *testing.T, given string) {
		if _, err := testSigner.verify(given, "cart", "owner", time.Unix(0, 0)); (err == nil) != (given == token || given == "") {
			t.Fatalf("%q: %v", given, err)
		}
	})
}
