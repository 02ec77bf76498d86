package main

import (
	"cmp"
	"fmt"

	"mcpcart/internal/raw"
	"mcpcart/mcpcheck/report"
)

// takeTurns sends n requests to one instance, then n to the other, and so on.
func (t *trial) takeTurns(n int) {
	sent := -1
	t.route = func() raw.Target {
		sent++
		return []*instance{t.a, t.b}[sent/n%2].Target
	}
}

// checkBalance alternates between the instances. That alone would keep the first
// and third requests together, so it also takes turns of 2, 4 and so on, which
// puts any two requests on different instances in some run.
func (c *checker) checkBalance() report.Check {
	if f := cmp.Or(c.needBaseline(), c.second()); f != nil {
		return report.Tried("", f)
	}
	requests, runs := len(c.baseline.journal.Exchanges()), 0
	for turn := 1; turn == 1 || turn < requests && turn <= 256; turn *= 2 {
		runs++
		if f := c.balanced(turn); f.IsFault() && c.balanced(turn) == nil {
			return report.Tried("", report.Find(report.NotRepeatable, "%s The same again passed.", f.Summary).Showing(f.Exchanges...))
		} else if f != nil {
			if f.Code == report.SessionUnknown {
				c.recoverOnB(f)
			}
			return report.Tried("", c.confirmed(f, c.a, c.b))
		}
	}
	return report.Tried(fmt.Sprintf("%d requests, dealt to two instances in %s", requests, count(runs, "way")))
}

func (c *checker) balanced(turn int) *report.Finding {
	t := c.newTrial(c.script(), c.a)
	t.takeTurns(turn)
	return t.blame(t.play(), report.StateNotShared, "With requests going to A and B in turn")
}

func (c *checker) recoverOnB(f *report.Finding) {
	t := c.newTrial(c.script(), c.a)
	defer t.close()
	if t.upTo(len(t.actions)-1) == nil {
		t.close()
		t.stayOn(c.b)
		t.recovery(f)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
