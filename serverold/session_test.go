package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpcart/cartcore"
	"mcpcart/internal/serve"
)

// These bounds take minutes to reach, so they are tested on a simulated clock.

type fixture struct {
	*server
	serve serve.Endpoint
	calls int
}

func simulate(t *testing.T, test func(t *testing.T, f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{shop: cartcore.NewShop(cartcore.NewMemoryStore(10)), sessions: newSessions(t.Context())}
		test(t, &fixture{server: s, serve: s.endpoint()})
		time.Sleep(sessionIdle + answerWithin)
		synctest.Wait()
		if len(s.sessions.byID) > 0 || len(s.sessions.questions) > 0 {
			t.Errorf("%d sessions and %d questions were never freed", len(s.sessions.byID), len(s.sessions.questions))
		}
	})
}

func (f *fixture) post(ctx context.Context, session, method, params string) *httptest.ResponseRecorder {
	f.calls++
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, f.calls, method, params)
	r, w := httptest.NewRequestWithContext(ctx, "POST", "/mcp", strings.NewReader(body)), httptest.NewRecorder()
	r.Header = http.Header{"Accept": {"*/*"}, "Content-Type": {"application/json"}, "Mcp-Session-Id": {session}}
	ctx, done := context.WithCancel(ctx) // as net/http does
	defer done()
	f.serve(w, r.WithContext(ctx), serve.Message{Method: method, Params: []byte(params)})
	return w
}

const hello = `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"0"}}`

func (f *fixture) fullCart(ctx context.Context) (session string) {
	session = f.post(ctx, "", "initialize", hello).Header().Get("Mcp-Session-Id")
	f.post(ctx, session, "tools/call", `{"name":"cart_create"}`)
	f.post(ctx, session, "tools/call", `{"name":"cart_add_item","arguments":{"productId":"lamp"}}`)
	return session
}

func TestAQuestionIsKeptAliveForTenMinutes(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		began := time.Now()
		stream := f.post(t.Context(), f.fullCart(t.Context()), "tools/call", `{"name":"cart_checkout"}`).Body.String()
		if time.Since(began) != 10*time.Minute || strings.Count(stream, "\n:\n") < 30 || !strings.Contains(stream, "nothing was ordered: no answer came within the limit of 10 minutes") {
			t.Errorf("after %v:\n%s", time.Since(began), stream)
		}
	})
}

func TestADroppedConnectionLeavesTheQuestionOpen(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		session := f.fullCart(ctx)
		ids := regexp.MustCompile(`id: (\S+)`).FindAllStringSubmatch(f.post(ctx, session, "tools/call", `{"name":"cart_checkout"}`).Body.String(), -1)
		time.Sleep(time.Minute)
		r, w := httptest.NewRequest("GET", "/mcp", nil), httptest.NewRecorder()
		r.Header = http.Header{"Accept": {"*/*"}, "Mcp-Session-Id": {session}, "Last-Event-Id": {ids[len(ids)-1][1]}}
		f.serve(w, r, serve.Message{})
		if stream := w.Body.String(); strings.Count(stream, ":\n\n") < 30 || !strings.Contains(stream, "no answer came") {
			t.Errorf("the resumed stream:\n%s", stream)
		}
	})
}

func TestAnIdleSessionEnds(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		session := f.fullCart(t.Context())
		for _, row := range []struct {
			idle   time.Duration
			status int
		}{{29 * time.Minute, 200}, {29 * time.Minute, 200}, {31 * time.Minute, 404}} {
			time.Sleep(row.idle)
			if got := f.post(t.Context(), session, "ping", "{}").Code; got != row.status {
				t.Errorf("idle for %v: status %d", row.idle, got)
			}
		}
	})
}

func TestSessionsAndQuestionsAreBounded(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		mine := f.fullCart(t.Context())
		for i := range maxSessions - 1 {
			f.sessions.byID[fmt.Sprint(i)] = session{}
		}
		for range maxQuestions {
			f.sessions.questions <- struct{}{}
		}
		if w := f.post(t.Context(), "", "initialize", hello); w.Code != 503 || !strings.Contains(w.Body.String(), "20000 sessions") {
			t.Errorf("one session too many: %d %s", w.Code, w.Body)
		}
		if w := f.post(t.Context(), mine, "tools/call", `{"name":"cart_checkout"}`); !strings.Contains(w.Body.String(), "2000 unanswered questions") {
			t.Errorf("one question too many: %s", w.Body)
		}
		f.sessions.mu.Lock()
		clear(f.sessions.byID)
		f.sessions.mu.Unlock()
		for range maxQuestions {
			<-f.sessions.questions
		}
	})
}

func TestASessionKeepsLittleOfALargeHandshake(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		live := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		large := strings.Replace(hello, `"elicitation"`, `"experimental":{"a":[`+strings.Repeat(`{"a":0},`, 6000)+`0]},"elicitation"`, 1)
		before := live()
		for range 20 {
			f.post(t.Context(), "", "initialize", large)
		}
		f.sessions.mu.Lock()
		defer f.sessions.mu.Unlock()
		if each := (live() - before) / 20; each > 200<<10 || len(f.sessions.byID) != 20 {
			t.Errorf("%d sessions of %d bytes each", len(f.sessions.byID), each)
		}
	})
}
