//go:build full

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"mcpcart/internal/lab"
)

// firstReply starts a server without the lab, whose polling is too coarse for this.
func (b *bench) firstReply(c contender) time.Duration {
	port := must(lab.FreePort(b.ctx))
	s := b.shopper(&lab.Process{Address: fmt.Sprint("127.0.0.1:", port)})
	request := s.tool("catalog_list", map[string]any{})
	cmd := exec.CommandContext(b.ctx, c.argv[0], c.argv[1:]...)
	cmd.Env = append([]string{fmt.Sprint("PORT=", port)}, c.env...)
	began := time.Now()
	must(0, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for time.Since(began) < lab.StartWithin && b.ctx.Err() == nil {
		if _, err := s.do(request); err == nil {
			return time.Since(began)
		}
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil) // time.Sleep rounds up to a millisecond
	}
	return must(time.Duration(0), errors.New(c.name+" never replied"))
}

// megabytes reads a field of /proc/PID/status.
func megabytes(p *lab.Process, field string) float64 {
	var kib float64
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())))), field+":")
	must(fmt.Sscan(rest, &kib))
	return kib * 1024 / 1e6
}
