package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/cartcore"
)

// Sessions and waiting questions cost memory for as long as they last, so each
// needs a bound.
const (
	sessionIdle  = 30 * time.Minute
	maxSessions  = 20_000
	maxQuestions = 2_000
)

const keepAlive = 15 * time.Second // on a quiet stream

var (
	errNoCart       = errors.New("this session has no cart: call cart_create first")
	errSessionEnded = errors.New("the session has ended")
)

// sessions is the state that pins each client to this process. Another instance
// does not have it, and a restart loses it.
type sessions struct {
	running   context.Context // ends when the process is told to stop
	questions chan struct{}   // one element for each that waits

	mu   sync.Mutex
	byID map[string]session
}

// A session is what the shop adds to the SDK's own record of a client.
type session struct {
	shopper string
	cartID  string // the only copy: the client is never told
	alive   context.Context
	end     context.CancelFunc
}

func newSessions(running context.Context) *sessions {
	return &sessions{running: running, questions: make(chan struct{}, maxQuestions), byID: map[string]session{}}
}

// track is middleware that adds a session when its handshake succeeds, and
// drops it when the SDK does.
func (s *sessions) track(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		keepLittle(req)
		result, err := next(ctx, method, req)
		if client, ok := req.GetSession().(*mcp.ServerSession); ok && method == "initialize" && err == nil {
			alive, end := context.WithCancel(s.running)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.byID[client.ID()] = session{shopper: cartcore.Shopper(ctx), alive: alive, end: end}
			go func() {
				_ = client.Wait() // however it ended
				end()
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.byID, client.ID())
			}()
		}
		return result, err
	}
}

// keepLittle cuts the handshake down to what is used. The SDK keeps both of its
// messages for the session's life, and decoded they can take megabytes.
func keepLittle(req mcp.Request) {
	switch params := req.GetParams().(type) {
	case *mcp.InitializeParams:
		kept := mcp.InitializeParams{ProtocolVersion: revision, Capabilities: &mcp.ClientCapabilities{}}
		if showsForms(params.Capabilities) {
			kept.Capabilities.Elicitation = &mcp.ElicitationCapabilities{}
		}
		*params = kept
	case *mcp.InitializedParams:
		if params != nil {
			params.Meta = nil
		}
	}
}

func (s *sessions) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byID) >= maxSessions
}

func (s *sessions) get(id string) (session, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.byID[id]
	return found, ok
}

// interrupt ends a session's waiting questions, if it is the caller's own.
func (s *sessions) interrupt(ctx context.Context, id string) {
	if found, ok := s.get(id); ok && found.shopper == cartcore.Shopper(ctx) {
		found.end()
	}
}

// cartID returns the cart that a request means. The request does not say.
func (s *sessions) cartID(req *mcp.CallToolRequest) (string, error) {
	if found, _ := s.get(req.Session.ID()); found.cartID != "" {
		return found.cartID, nil
	}
	return "", errNoCart
}

func (s *sessions) setCartID(req *mcp.CallToolRequest, cartID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.byID[req.Session.ID()]; ok {
		found.cartID = cartID
		s.byID[req.Session.ID()] = found
	}
}
