package wire

import (
	"slices"
	"time"
)

// A Moment is one thing to draw or tell: a note, a request, an event in
// mid-stream, or the end of an exchange.
type Moment struct {
	At    time.Time
	Entry Entry
	Kind  MomentKind
	Event *Event // of an Interim
}

// A MomentKind says which part of its entry a [Moment] is.
type MomentKind int

// The kinds of moment.
const (
	Noted MomentKind = iota
	Requested
	Interim
	Ended
)

// Held reports whether the server spoke in mid-request, which is then open for
// as long as the conversation takes.
func (x Exchange) Held() bool { return slices.ContainsFunc(x.Events, Event.interim) }

func (e Event) interim() bool { return e.Data != "" && !e.Data.IsReply() }

// Timeline orders the moments of entries. An exchange that is not held ends
// right after it begins, which keeps the order the same from run to run.
func Timeline(entries []Entry) []Moment {
	var moments []Moment
	for _, entry := range entries {
		x := entry.Exchange
		if x == nil {
			moments = append(moments, Moment{entry.Note.At, entry, Noted, nil})
			continue
		}
		moments = append(moments, Moment{x.Start, entry, Requested, nil})
		for i, event := range x.Events {
			if event.interim() {
				moments = append(moments, Moment{x.Start.Add(event.After), entry, Interim, &x.Events[i]})
			}
		}
		if x.Held() {
			moments = append(moments, Moment{x.End(), entry, Ended, nil})
		} else {
			moments = append(moments, Moment{x.Start, entry, Ended, nil})
		}
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.At.Compare(b.At) })
	return moments
}
