//go:build full

package main

import (
	"strings"
	"testing"
	"time"

	"mcpcart/internal/lab"
)

// The benchmark must keep working. What it measures is not asserted.
func TestBenchmarkRuns(t *testing.T) {
	b := &bench{round: time.Second, rounds: 1}
	if err := b.run(t.Context(), []string{"start", "trips"}); err != nil {
		t.Fatal(err)
	}
}

func TestAWrongReplyEndsTheRun(t *testing.T) {
	b := &bench{ctx: t.Context(), lab: must(lab.New())}
	defer b.lab.Close()
	b.exec("peers/go", "go", "build", "-o", b.lab.Dir, "./floor")
	defer func() {
		if f, _ := recover().(failure); f.err == nil || !strings.Contains(f.err.Error(), "bad replies") {
			t.Errorf("got %v", f.err)
		}
	}()
	b.apply(time.Second, b.prepare(b.serve(b.goPeer("floor", "floor")), "tools/list")) // it answers all with the catalog
}
