package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/cartcore"
)

// answerWithin is how long a person may think.
const answerWithin = 10 * time.Minute

// checkout orders the cart once a person has confirmed its total.
//
// It runs twice. Round 1 returns the question as its result, and is over. Round
// 2 is the same call with the answer attached, and may reach any instance. While
// the person thinks, no server holds anything (Multi Round-Trip Requests).
func (s *server) checkout(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	args, err := s.shop.ReadArgs(ctx, req.Params.Arguments, "cartId")
	if err != nil {
		return toolError(err)
	}
	// What round 1 showed has been through the client's hands, so it is checked
	// before anything else (Multi Round-Trip Requests, Server Requirements).
	shown, err := s.signer.verify(req.Params.RequestState, args.CartID, cartcore.Shopper(ctx), time.Now())
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	reply, _ := req.Params.InputResponses["confirm"].(*mcp.ElicitResult)

	// A signature cannot stop round 2 from coming twice. The store does: a cart
	// becomes one order, and a repeat is shown that order.
	cart, err := s.shop.Review(ctx, args.CartID)
	if err != nil || cart.Ordered() || readAnswer(reply) == no {
		return cartResult(cart, err)
	}
	// Capabilities come with each request. Lacking one has an error of its own,
	// which says what to declare (Overview, per-request protocol fields).
	if !showsForms(req.ClientCapabilities()) {
		return nil, &jsonrpc.Error{
			Code:    mcp.CodeMissingRequiredClientCapabilities,
			Message: "checkout needs a person's confirmation, and this client has not declared form elicitation",
			Data:    json.RawMessage(`{"requiredCapabilities": {"elicitation": {"form": {}}}}`),
		}
	}
	if readAnswer(reply) == yes && shown != nil {
		if order, err := s.shop.Order(ctx, cart.ID, *shown); !errors.Is(err, cartcore.ErrChanged) {
			return cartResult(order, err)
		}
	}
	// Round 1 gets the question. So does an answer that is unclear (Multi
	// Round-Trip Requests, Error Handling), late, or about another total.
	return s.ask(ctx, cart)
}

// ask ends this request with the question, and with all that round 2 must know.
func (s *server) ask(ctx context.Context, cart cartcore.Cart) (*mcp.CallToolResult, error) {
	state, err := s.signer.sign(requestState{
		CartID:  cart.ID,
		Shopper: cartcore.Shopper(ctx),
		Quote:   cart.Quote(),
		Expires: time.Now().Add(answerWithin).Unix(),
	})
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{
		Content:       []mcp.Content{}, // the SDK would send nil as null
		InputRequests: mcp.InputRequestMap{"confirm": question(cart)},
		RequestState:  state,
	}, nil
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
