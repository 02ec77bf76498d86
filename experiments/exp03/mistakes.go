package main

import (
	"encoding/base64"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"mcpcart/clientdemo/client"
	"mcpcart/experiments/story"
)

// refused answers yes, and checks that the server refuses the state and orders nothing.
func refused(s *story.Stage, shopper *client.New, question client.Question, claim string) {
	_, _, err := shopper.Answer(s.Ctx, question, true)
	code := s.Last().Reply().Get("error.code").Int()
	cart := story.Must(shopper.View(s.Ctx))
	s.Check(err != nil && code == jsonrpc.CodeInvalidParams && cart.OrderID == "", "%s", claim)
}

func edited(s *story.Stage) {
	shopper, question := ask(s, s.Server("A", s.Durable()))
	payload, signature, _ := strings.Cut(question.State, ".")
	state := string(story.Must(base64.RawURLEncoding.DecodeString(payload)))
	cheaper := strings.Replace(state, `"totalCents":18036`, `"totalCents":1`, 1)
	s.Check(cheaper != state, "Anybody can read the state, where revision counts the cart's changes: %s", state)
	question.State = base64.RawURLEncoding.EncodeToString([]byte(cheaper)) + "." + signature
	s.Note("the client changes totalCents to 1")
	refused(s, shopper, question, "The signature no longer fits: error -32602, and no order.")
}

func differentKeys(s *story.Stage) {
	a := s.Server("A", s.Durable(), "STATE_KEYS="+strings.Repeat("a", 32))
	b := s.Server("B", s.Durable(), "STATE_KEYS="+strings.Repeat("b", 32))
	shopper, question := ask(s, s.RoundRobin(a, b))
	refused(s, shopper, question, "B cannot tell A's signature from a forgery, so an honest yes is refused.")
}

func repeated(s *story.Stage) {
	shopper, question := ask(s, s.RoundRobin(s.Server("A", s.Durable()), s.Server("B", s.Durable())))
	first, _, firstErr := shopper.Answer(s.Ctx, question, true)
	second, _, secondErr := shopper.Answer(s.Ctx, question, true)
	served := story.CountByInstance(s.Wire()[1:])
	s.Check(firstErr == nil && secondErr == nil && served["A"] == 1 && served["B"] == 1 && first.OrderID != "" && first.OrderID == second.OrderID,
		"B and A both show the one order, %s.", first.OrderID)
}
