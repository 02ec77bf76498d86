package main

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpcart/internal/cli"
	"mcpcart/internal/serve"
	"mcpcart/internal/tune"
)

// endpoint puts the tools behind the SDK's Streamable HTTP transport.
func (s *server) endpoint(listTTL time.Duration) serve.Endpoint {
	sdk := mcp.NewServer(&mcp.Implementation{Name: name, Version: cli.Version}, &mcp.ServerOptions{
		// There is no handshake. A client that wants these facts asks
		// server/discover, of any instance, at any time (Discovery).
		SupportedProtocolVersions: []string{revision},
		// The lists never change, so none has listChanged. The list of prompts
		// is empty, but the SDK serves it, so it has to be declared.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
		// Lists, reads and server/discover must say how long they keep. Ours are
		// the same for everybody, so a shared cache may serve them (Caching).
		SetCacheable: func(_ context.Context, _ mcp.Request, hints *mcp.Cacheable) {
			hints.TTLMs, hints.CacheScope = int(listTTL.Milliseconds()), "public"
		},
	})
	s.register(sdk)
	sdk.AddReceivingMiddleware(tune.Middleware, serve.Contain)

	transport := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return sdk }, &mcp.StreamableHTTPOptions{
		// No session is made or looked up, and GET and DELETE are 405
		// (Streamable HTTP, Earlier Streamable HTTP Revisions).
		Stateless: true,
		// The server never asks anything in mid-request, so it needs no stream.
		JSONResponse: true,
		// A reply cannot be fetched again, so a client that hangs up has
		// cancelled (Streamable HTTP, Cancellation).
		PropagateRequestCancellation: true,
		// Package serve checks Host and Origin, and knows of PUBLIC_URL.
		DisableLocalhostProtection: true,
	})
	return func(w http.ResponseWriter, r *http.Request, message serve.Message) {
		if refusal := s.gate(r, message); refusal != nil {
			refusal.Message += "; this server speaks MCP " + revision + " only"
			refusal.Send(w, message)
			return
		}
		transport.ServeHTTP(w, r)
	}
}

func badRequest(code int, format string, args ...any) *serve.Refusal {
	return serve.Refuse(http.StatusBadRequest, code, format, args...)
}

// gate sees a request before the SDK does, for the cases in which the SDK's own
// refusal would mislead.
func (s *server) gate(r *http.Request, message serve.Message) *serve.Refusal {
	// An older client may try to resume. There is nothing to resume, and the
	// header is to be ignored (Streamable HTTP, Earlier Streamable HTTP Revisions).
	r.Header.Del("Last-Event-ID")
	if message.ID == nil {
		return nil // a notification, for which the rules below are not made
	}
	if message.Method == "" {
		return badRequest(jsonrpc.CodeInvalidRequest, "this server sends no requests, so it takes no responses: answer in inputResponses")
	}

	// Headers repeat the body so that a proxy can route without parsing it; the
	// SDK checks that they agree (Streamable HTTP, Server Validation). An old
	// client's initialize ends here. The message may be all that its user sees,
	// so every refusal names the revision (Versioning, Backward Compatibility).
	for _, header := range []string{"MCP-Protocol-Version", "Mcp-Method"} {
		if r.Header.Get(header) == "" {
			return badRequest(mcp.CodeHeaderMismatch, "the required %s header is absent", header)
		}
	}

	// What the handshake said once, every request now says for itself
	// (Overview, per-request protocol fields).
	var params struct {
		Name         string `json:"name"`
		RequestState string `json:"requestState"`
		Meta         struct {
			Version      string           `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities *json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	}
	if message.ReadParams(&params) != nil {
		return badRequest(jsonrpc.CodeInvalidParams, "params and _meta must be objects, and name, requestState and the protocol version must be strings")
	}
	var missing []string
	if params.Meta.Version == "" {
		missing = append(missing, mcp.MetaKeyProtocolVersion)
	}
	if params.Meta.Capabilities == nil {
		missing = append(missing, mcp.MetaKeyClientCapabilities)
	}

	switch version := r.Header.Get("MCP-Protocol-Version"); {
	case params.Meta.Version != "" && params.Meta.Version != version:
		return badRequest(mcp.CodeHeaderMismatch, "the MCP-Protocol-Version header says %q but _meta says %q", version, params.Meta.Version)
	case version != revision:
		// This is all that is left of negotiation: the client picks from the
		// list and tries again (Versioning, Protocol Version Negotiation).
		refusal := badRequest(mcp.CodeUnsupportedProtocolVersion, "unsupported protocol version %q", version)
		refusal.Data = mcp.UnsupportedProtocolVersionData{Supported: []string{revision}, Requested: version}
		return refusal
	case message.Method == "initialize":
		return serve.Refuse(http.StatusNotFound, jsonrpc.CodeMethodNotFound, "there is no initialize")
	case missing != nil:
		return badRequest(jsonrpc.CodeInvalidParams, "params._meta lacks %s", strings.Join(missing, " and "))
	}
	return nil
}
