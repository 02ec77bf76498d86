// Package replay bounds the SDK's event store, which by itself keeps an entry
// for every request that a session has ever made.
package replay

import (
	"context"
	"iter"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// MaxBytes bounds the finished streams that can still be resumed. The oldest go
// first; a stream that is still waiting for its reply is kept.
const MaxBytes = 16 << 20

const streamOverhead = 768 // what the SDK's maps hold for a stream, roughly

// A Store is an [mcp.EventStore]. It files each stream in the SDK's store as a
// session of its own, since that store can forget nothing smaller.
type Store struct {
	events *mcp.MemoryEventStore

	mu       sync.Mutex
	open     map[string]map[string]int // session, stream: bytes so far
	finished []finished                // oldest first
	size     int                       // of finished
}

type finished struct {
	key  string
	size int
}

// NewStore returns an empty store.
func NewStore() *Store {
	s := &Store{events: mcp.NewMemoryEventStore(nil), open: map[string]map[string]int{}}
	s.events.SetMaxBytes(4 * MaxBytes)
	return s
}

func key(session, stream string) string { return session + "/" + stream }

// Open implements [mcp.EventStore].
func (s *Store) Open(ctx context.Context, session, stream string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[session] == nil {
		s.open[session] = map[string]int{}
	}
	s.open[session][stream] = streamOverhead
	return s.events.Open(ctx, key(session, stream), "")
}

// Append implements [mcp.EventStore].
func (s *Store) Append(ctx context.Context, session, stream string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.open[session][stream]; !ok {
		return nil // the session has ended
	}
	err := s.events.Append(ctx, key(session, stream), "", data)
	s.open[session][stream] += len(data)
	if isReply := len(data) > 0 && !gjson.GetBytes(data, "method").Exists(); isReply {
		size := s.open[session][stream]
		delete(s.open[session], stream)
		s.finished, s.size = append(s.finished, finished{key(session, stream), size}), s.size+size
	}
	for err == nil && s.size > MaxBytes {
		oldest := s.finished[0]
		s.finished, s.size = s.finished[1:], s.size-oldest.size
		err = s.events.SessionClosed(ctx, oldest.key)
	}
	return err
}

// After implements [mcp.EventStore].
func (s *Store) After(ctx context.Context, session, stream string, index int) iter.Seq2[[]byte, error] {
	return s.events.After(ctx, key(session, stream), "", index)
}

// SessionClosed implements [mcp.EventStore]. The session's finished streams
// leave in their turn.
func (s *Store) SessionClosed(ctx context.Context, session string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for stream := range s.open[session] {
		if err := s.events.SessionClosed(ctx, key(session, stream)); err != nil {
			return err
		}
	}
	delete(s.open, session)
	return nil
}
