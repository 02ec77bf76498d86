package main

import "mcpcart/mcpcheck/report"

// checkRestart kills the process between every two steps of one run.
func (c *checker) checkRestart() report.Check {
	if f := c.needBaseline(); f != nil {
		return report.Tried("", f)
	}
	last := len(c.script()) - 1
	first := min(1, last) // a single step has only the handshake before it
	// A session rarely survives, and the last gap tells most: by then there is
	// data to lose. Trying it first saves restarts.
	var f *report.Finding
	if c.baseline.client.Session != "" && first < last {
		f = c.restarted(last)
	}
	if f == nil {
		f = c.restarted(first)
	}
	return report.Tried(count(last-first+1, "kill")+" between steps", c.confirmed(f, c.a))
}

// restarted runs the script with a restart before each action from the first on.
func (c *checker) restarted(first int) *report.Finding {
	t := c.newTrial(c.script(), c.a)
	defer t.close()
	s := t.upTo(first)
	if s != nil {
		return t.doubt(s)
	}
	for step := first; s == nil && step < len(t.actions); step++ {
		if f := c.restart(&t.journal); f != nil {
			return f
		}
		s = t.do(step)
	}
	f := t.blame(s, report.StateLost, "After a kill and a restart")
	if f != nil && f.Code == report.SessionUnknown && s.step == len(t.actions)-1 {
		t.recovery(f)
	}
	return f
}
