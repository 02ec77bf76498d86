package main

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"

	"mcpcart/internal/wire"
	"mcpcart/mcpcheck/report"
)

var aboutSessions = regexp.MustCompile(`(?i)session|initiali[sz]`)

// blame explains why a disturbed trial stopped. lost is the code for state that
// the server no longer had, and how says what the disturbance was.
func (t *trial) blame(s *stop, lost report.Code, how string) *report.Finding {
	if s == nil {
		return t.broken
	}
	obstacle, before := t.obstacle(s.x), t.baseline.reply(s.step)
	if t.broken != nil || s.x.Failure == wire.Refused || obstacle != nil && (obstacle.Code == report.Busy || obstacle.Code == report.TooLarge) {
		return cmp.Or(t.broken, obstacle)
	}
	code, session := lost, t.client.Session != "" && s.x.RequestHeader.Get(wire.SessionHeader) != ""
	answering := s.step != handshake && t.asked[s.step] > 0
	switch {
	case errors.Is(s.why, errEndless):
		code = report.EndlessQuestions
	case answering && !t.stateless() && (lost == report.AnswerRefused || !session):
		code = report.QuestionPinned
	case session && s.x.Status == http.StatusNotFound:
		code, before = report.SessionUnknown, t.hello
	case session && (s.x.Status >= 300 || aboutSessions.MatchString(s.x.Reply().Get("error.message").Str)):
		code, before = report.SessionStranded, t.hello
	case session && !s.x.Reply().IsReply():
		code, before = report.SessionSilence, t.hello
	case obstacle != nil:
		return obstacle
	case answering:
		code = report.AnswerRefused
	}
	f := report.Find(code, "%s, %s.", how, s).Showing(before, s.x)
	f.FirstIsUndisturbed = len(f.Exchanges) == 2 && before.Start.Before(t.journal.Exchanges()[0].Start)
	if f.Story = t.journal.Entries(); lost == report.StateLost {
		f.Experiment = "02"
	}
	return f
}

// recovery does what a client does after a 404, and adds to the finding whether
// that helped. The trial has stopped at its last action.
func (t *trial) recovery(f *report.Finding) {
	s := t.connect()
	if s == nil {
		s = t.do(len(t.actions) - 1)
	}
	switch {
	case s != nil && s.step == handshake:
		f.Summary += " A client recovers from a 404 with a new initialize, but that failed too."
	case len(t.steps) < 2 || s == nil && !t.steps[len(t.steps)-1].NoticesLoss():
		f.Summary += " A client recovers from a 404 with a new initialize. Whether its data is still there takes a scenario whose last step expects what an earlier one made."
	case s == nil:
		f.Summary += " A client recovers from a 404 with a new initialize, and the data was still there, so far as the last step checks."
	default:
		f.Summary += " A client recovers from a 404 with a new initialize, but the data was gone: " + s.why.Error() + "."
	}
}

// doubt explains a stop that came before anything was disturbed.
func (t *trial) doubt(s *stop) *report.Finding {
	f := report.Find(report.NotRepeatable, "The scenario passed on A at first, but on %s with nothing disturbed, %s.", t.home.Instance, s)
	return cmp.Or(t.obstacle(s.x), f.Showing(t.baseline.reply(s.step), s.x))
}
