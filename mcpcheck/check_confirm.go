package main

import (
	"cmp"
	"fmt"
	"strings"

	"mcpcart/internal/wire"
	"mcpcart/mcpcheck/report"
	"mcpcart/mcpcheck/scenario"
)

// checkConfirm tries each step at which the server asks something.
func (c *checker) checkConfirm() report.Check {
	if f := c.needBaseline(); f != nil {
		return report.Tried("", f)
	}
	var findings []*report.Finding
	var tried []string
	try := func(what string, f *report.Finding, on ...*instance) {
		findings = append(findings, c.confirmed(f, on...))
		if !strings.Contains(strings.Join(tried, ","), what) {
			tried = append(tried, what)
		}
	}
	questions := 0
	for step, asked := range c.baseline.asked {
		if questions += asked; asked == 0 {
			continue
		}
		portable := false
		if c.hasTwo() && c.second() != nil {
			findings = append(findings, c.second())
		} else if c.hasTwo() {
			try("answered elsewhere", c.answerElsewhere(step), c.a, c.b)
			portable = findings[len(findings)-1] == nil
		}
		if c.stateless() && c.baseline.reply(step).Request.Get("params.requestState").Str != "" {
			try("altered", c.alterState(step), c.a)
		}
		if c.stateless() && c.steps[step].Once != nil {
			try("repeated", c.repeatAnswer(step, c.a), c.a)
			if portable {
				try("repeated", c.repeatAnswer(step, c.b), c.a, c.b)
			}
		}
		if c.canRestart() {
			try("answered after a restart", c.answerAfterRestart(step), c.a)
		}
	}
	switch {
	case questions == 0:
		return report.Skip("the server asked nothing during the scenario")
	case len(tried) == 0 && len(findings) == 0:
		return report.Skip("needs --run, or a second --url")
	}
	return report.Tried(strings.Join(tried, ", "), findings...)
}

// disturbAnswers runs the script, and calls disturb before each answer of a step.
// Being asked more often than an undisturbed run was is a refusal.
func (c *checker) disturbAnswers(step int, how string, disturb func(*trial)) *report.Finding {
	t := c.newTrial(c.script(), c.a)
	defer t.close()
	if s := t.upTo(step); s != nil {
		return t.doubt(s)
	}
	t.beforeAnswer = func() { disturb(t) }
	if !c.stateless() {
		return t.blame(t.do(step), report.AnswerRefused, how)
	}
	x, err := t.rounds(step, c.baseline.asked[step]+1)
	if err == nil && asksAgain(x) {
		err = errAskedAgain
	}
	return t.blame(t.judge(step, x, err), report.AnswerRefused, how)
}

func (c *checker) answerElsewhere(step int) *report.Finding {
	at, other := c.a, c.b
	return c.disturbAnswers(step, "With the question from one instance and the answer sent to the other", func(t *trial) {
		at, other = other, at
		t.stayOn(at)
	})
}

func (c *checker) answerAfterRestart(step int) *report.Finding {
	return c.disturbAnswers(step, "With a restart between the question and its answer", func(t *trial) { c.restart(&t.journal) })
}

// lastQuestion runs the script on A up to the question whose answer completes a step.
func (c *checker) lastQuestion(step int) (t *trial, question wire.Exchange, _ *report.Finding) {
	t = c.newTrial(c.script(), c.a)
	s := t.upTo(step)
	if s == nil {
		var err error
		if question, err = t.rounds(step, c.baseline.asked[step]); err != nil || !asksAgain(question) {
			s = t.stopAt(step, question, cmp.Or(err, fmt.Errorf("no question came, but %s", question.Outcome())))
		}
	}
	if s != nil {
		return t, question, t.doubt(s)
	}
	return t, question, nil
}

// acted reports whether an answer went through. Anything else is a refusal.
func acted(x wire.Exchange) bool { return succeeded(x) && !asksAgain(x) }

func (c *checker) alterState(step int) *report.Finding {
	t, question, f := c.lastQuestion(step)
	for n := 0; f == nil; n++ {
		altered := alterations(stateOf(question))
		if n >= len(altered) {
			break
		}
		x := t.answer(step, question, altered[n].state)
		if acted(x) {
			f = report.Find(report.AlteredAccepted, "In step %d, %s acted on a requestState in which %s.", step+1, c.steps[step].Call, altered[n].what).Showing(question, x)
			f.Story = t.journal.Entries()
		} else if f = c.obstacle(x); x.Reply().IsReply() && f != nil && f.Code == report.Unauthorized {
			f = nil // one way of refusing
		}
		// A server may drop a question after one bad answer, so get another. If
		// it has dropped more than that, start over.
		if f == nil {
			if question, _ = t.rounds(step, c.baseline.asked[step]); !asksAgain(question) {
				t, question, f = c.lastQuestion(step)
			}
		}
	}
	return f
}

// repeatAnswer answers on A, and then sends the same answer to an instance.
func (c *checker) repeatAnswer(step int, to *instance) *report.Finding {
	t, question, f := c.lastQuestion(step)
	if f != nil {
		return f
	}
	once, first := c.steps[step].Once, t.answer(step, question, stateOf(question))
	if !acted(first) {
		return t.doubt(t.stopAt(step, first, nil))
	}
	want, found := once.In(first.Reply().Get("result"))
	if !found {
		return report.Find(report.ScenarioFailed, "In step %d, the result has no %s for once.", step+1, once).Showing(first)
	}
	t.stayOn(to)
	again := t.answer(step, question, stateOf(question))
	if !acted(again) {
		if again.Reply().IsReply() && again.Status != 429 {
			return nil
		}
		return c.obstacle(again)
	}
	got, found := once.In(again.Reply().Get("result"))
	if !found { // it may have said "already done" in words, or have done it again
		return report.Find(report.ScenarioFailed, "In step %d, the repeated answer was not refused and its result has no %s, "+
			"so whether it acted again cannot be told.", step+1, once).Showing(first, again)
	} else if scenario.Same(got, want) {
		return nil
	}
	f = report.Find(report.AnswerActsTwice, "The same answer, sent to A and then to %s, gave %s %s and then %s.",
		to.Instance, once, scenario.Text(want), scenario.Text(got)).Showing(first, again)
	f.Story = t.journal.Entries()
	return f
}
