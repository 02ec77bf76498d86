// Package report holds mcpcheck's verdicts, and writes them for people and for CI.
package report

import (
	"fmt"
	"slices"

	"mcpcart/internal/wire"
)

// A Verdict is the outcome of a check, or of all.
type Verdict string

// The verdicts. "Could not tell" is neither a pass nor a fail.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// A Report is the outcome of a run.
type Report struct {
	Verdict  Verdict  `json:"verdict"`
	Revision string   `json:"revision,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	Checks   []Check  `json:"checks"`
}

// A Check is the outcome of one question.
type Check struct {
	Name     string    `json:"name"`
	Verdict  Verdict   `json:"verdict"`
	Note     string    `json:"note,omitempty"` // what was tried, or why nothing was
	Findings []Finding `json:"findings"`
}

// A Finding is a fault, or an obstacle to looking for one.
type Finding struct {
	Code       Code            `json:"code"`
	Summary    string          `json:"summary"`
	Cause      string          `json:"cause"`
	Fix        string          `json:"fix"`
	Experiment string          `json:"experiment,omitempty"`
	Listing    []string        `json:"listing,omitempty"`   // lines whose columns matter
	Exchanges  []wire.Exchange `json:"exchanges,omitempty"` // the two that disagree
	Story      []wire.Entry    `json:"-"`                   // what led up to it, for the diagram

	FirstIsUndisturbed bool `json:"-"` // the first exchange is from another run
}

// Find returns a finding of a kind.
func Find(code Code, format string, args ...any) *Finding {
	kind := Kinds[code]
	return &Finding{Code: code, Summary: fmt.Sprintf(format, args...), Cause: kind.Cause, Fix: kind.Fix, Experiment: kind.Experiment}
}

// Showing adds the exchanges that show a finding.
func (f *Finding) Showing(exchanges ...wire.Exchange) *Finding {
	f.Exchanges = slices.DeleteFunc(exchanges, func(x wire.Exchange) bool { return x.Method == "" })
	return f
}

// IsFault reports whether the finding is the server's fault, and not an obstacle.
func (f *Finding) IsFault() bool { return f != nil && f.Experiment != "" }

// Tried returns the outcome of a check that ran. It keeps one finding of each
// kind; nil is no finding.
func Tried(note string, findings ...*Finding) Check {
	c := Check{Verdict: Pass, Note: note, Findings: []Finding{}}
	for _, f := range findings {
		if f == nil || slices.ContainsFunc(c.Findings, func(kept Finding) bool { return kept.Code == f.Code }) {
			continue
		}
		if c.Findings = append(c.Findings, *f); f.IsFault() {
			c.Verdict = Fail
		} else if c.Verdict == Pass {
			c.Verdict = Inconclusive
		}
	}
	if c.Verdict != Pass {
		c.Note = ""
	}
	return c
}

// Skip returns the outcome of a check that had nothing to try.
func Skip(why string) Check { return Check{Verdict: Skipped, Note: why, Findings: []Finding{}} }

// Conclude sets the overall verdict, and returns the exit status.
func (r *Report) Conclude() int {
	has := func(v Verdict) bool {
		return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Verdict == v })
	}
	switch {
	case has(Fail):
		r.Verdict = Fail
		return 1
	case has(Inconclusive) || !has(Pass):
		r.Verdict = Inconclusive
		return 2
	}
	r.Verdict = Pass
	return 0
}
