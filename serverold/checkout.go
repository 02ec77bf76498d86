package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/cartcore"
)

// answerWithin is how long a person may think.
const answerWithin = 10 * time.Minute

// checkout orders the cart once a person has confirmed its total.
//
// It runs once, and blocks. The question goes out on this request's stream, and
// the answer comes in another POST, which must reach this very process. While
// the person thinks, a goroutine and a connection wait (Elicitation).
func (s *server) checkout(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	args, err := s.shop.ReadArgs(ctx, req.Params.Arguments)
	if err != nil {
		return toolError(err)
	}
	// What was shown never leaves this function, so it needs no signature.
	var shown cartcore.Cart
	var reply *mcp.ElicitResult
	for {
		if args.CartID, err = s.sessions.cartID(req); err != nil {
			return toolError(err)
		}
		cart, err := s.shop.Review(ctx, args.CartID)
		if err != nil || cart.Ordered() || readAnswer(reply) == no {
			return cartResult(cart, err)
		}
		// Capabilities were declared once, in initialize (Lifecycle, Capability
		// Negotiation).
		if !showsForms(req.Session.InitializeParams().Capabilities) {
			return toolError(errors.New("checkout needs a person's confirmation, and this client has not declared form elicitation"))
		}
		if readAnswer(reply) == yes && shown.ID == cart.ID {
			if order, err := s.shop.Order(ctx, cart.ID, shown.Quote()); !errors.Is(err, cartcore.ErrChanged) {
				return cartResult(order, err)
			}
		}
		// The first time round, or after a yes to another total.
		shown = cart
		if reply, err = s.ask(ctx, req.Session, cart); err != nil {
			return toolError(fmt.Errorf("nothing was ordered: %w", err))
		}
	}
}

// ask sends the question, and waits for a yes or a no. A dropped connection does
// not end the wait, since the client may resume (Transports, Sending Messages
// to the Server). So a deadline must, and so must the end of the session.
func (s *server) ask(ctx context.Context, client *mcp.ServerSession, cart cartcore.Cart) (*mcp.ElicitResult, error) {
	session, ok := s.sessions.get(client.ID())
	if !ok {
		return nil, errSessionEnded
	}
	select { // each waiting question holds goroutines, so they are counted
	case s.sessions.questions <- struct{}{}:
		defer func() { <-s.sessions.questions }()
	default:
		return nil, fmt.Errorf("this instance is at its limit of %d unanswered questions; try again later", maxQuestions)
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	defer context.AfterFunc(session.alive, cancel)()

	reply, err := client.Elicit(ctx, question(cart))
	switch {
	case err != nil && session.alive.Err() != nil:
		return nil, errSessionEnded
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("no answer came within the limit of %.0f minutes", answerWithin.Minutes())
	case errors.Is(err, context.Canceled):
		return nil, errors.New("the call was cancelled")
	case err != nil:
		return nil, fmt.Errorf("the client gave no boolean confirm: %w", err)
	case readAnswer(reply) == unclear:
		return nil, errors.New("the client gave no boolean confirm")
	}
	return reply, nil
}

// question is the form that the person sees (Elicitation, Form Mode).
func question(cart cartcore.Cart) *mcp.ElicitParams {
	return &mcp.ElicitParams{
		Mode:    "form",
		Message: fmt.Sprintf("Place this order for %s, tax included?", cart.Quote().Total),
		RequestedSchema: json.RawMessage(`{"type": "object", "required": ["confirm"],
			"properties": {"confirm": {"type": "boolean", "title": "Place the order"}}}`),
	}
}

// showsForms reports whether a client can show a form. Declaring elicitation
// with no mode means forms (Elicitation, Capabilities).
func showsForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

type answer int

const (
	unclear answer = iota
	yes
	no
)

// readAnswer takes nothing but true for a yes: "accept" says only that the form
// was sent (Elicitation, Response Actions).
func readAnswer(reply *mcp.ElicitResult) answer {
	switch {
	case reply == nil:
		return unclear
	case reply.Action == "accept" && reply.Content["confirm"] == true:
		return yes
	case reply.Action == "accept" && reply.Content["confirm"] == false, reply.Action == "decline", reply.Action == "cancel":
		return no
	}
	return unclear
}
