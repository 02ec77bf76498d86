package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"mcpcart/internal/cli"
	"mcpcart/mcpcheck/scenario"
)

const about = `mcpcheck finds the faults of an MCP server that take a second instance, a restart or a proxy.

  mcpcheck --run 'COMMAND' [--scenario FILE]              start, kill and restart the instances
  mcpcheck --url URL_A --url URL_B [--scenario FILE]      replicas that already run
  mcpcheck --url URL_A --via PROXY_URL [--scenario FILE]  the same calls, direct and through a proxy
  mcpcheck init --url URL                                 print a scenario to edit

The exit status is 0 for pass, 1 for fail, and 2 if it could not tell.`

type options struct {
	draft                            bool
	command, path, via, scenarioFile string
	urls, headerLines                []string
	timeout                          time.Duration
	old, json                        bool
	html, junit                      string

	// Set by resolve.
	header http.Header
	steps  []scenario.Step
}

func parseOptions() *options {
	o := &options{}
	if o.draft = len(os.Args) > 1 && os.Args[1] == "init"; o.draft {
		os.Args = slices.Delete(os.Args, 1, 2)
	}
	// These are checked later: the flag package would quote a bad one, secret and all.
	collect := func(into *[]string) func(string) error {
		return func(s string) error { *into = append(*into, s); return nil }
	}
	flag.StringVar(&o.command, "run", "", "the shell `command` that starts the server, on the port in $PORT or {port}")
	flag.StringVar(&o.path, "path", "/mcp", "the endpoint's `path`, with --run")
	flag.Func("url", "the `URL` of a running instance; give it once or twice", collect(&o.urls))
	flag.StringVar(&o.via, "via", "", "the `URL` of a proxy in front of the first --url")
	flag.StringVar(&o.scenarioFile, "scenario", "", "the YAML `file` of tool calls to repeat")
	flag.Func("header", "a `'Name: value'` to send with every request; may be repeated", collect(&o.headerLines))
	flag.DurationVar(&o.timeout, "timeout", 10*time.Second, "the `time` to wait for each reply")
	flag.BoolVar(&o.old, "old", false, "test a server that speaks both revisions on the older")
	flag.BoolVar(&o.json, "json", false, "print the report as JSON")
	flag.StringVar(&o.html, "html", "", "also write the report, with diagrams, to this `file`")
	flag.StringVar(&o.junit, "junit", "", "also write the report as JUnit XML to this `file`")
	cli.Parse("mcpcheck", about)
	return o
}

var headerLine = regexp.MustCompile("^\\s*([\\w!#$%&'*+.^`|~-]+)\\s*:\\s*([^\\x00-\\x1f\\x7f]*?)\\s*$")

// resolve checks the flags, and reads the scenario.
func (o *options) resolve() error {
	o.header, o.path = http.Header{}, "/"+strings.TrimPrefix(strings.TrimSpace(o.path), "/")
	for i, line := range o.headerLines {
		match := headerLine.FindStringSubmatch(line)
		if match == nil {
			return fmt.Errorf("--header %d is not of the form 'Name: value'", i+1)
		}
		o.header.Add(match[1], match[2])
	}
	switch {
	case (o.command == "") == (len(o.urls) == 0):
		return errors.New("give either --run or --url; see mcpcheck -h")
	case len(o.urls) > 2:
		return errors.New("give --url once or twice")
	case o.via != "" && o.command != "":
		return errors.New("--via needs --url, the instance behind the proxy")
	case o.timeout <= 0:
		return errors.New("--timeout must be above zero")
	}
	for i := range o.urls {
		if err := normalize("--url", &o.urls[i]); err != nil {
			return err
		}
	}
	if len(o.urls) == 2 && o.urls[0] == o.urls[1] {
		return errors.New("both --url are the same; give each instance's own address")
	}
	if o.via != "" {
		if err := normalize("--via", &o.via); err != nil {
			return err
		}
	}
	for _, file := range []string{o.html, o.junit} {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
	}
	if o.scenarioFile == "" {
		return nil
	}
	data, err := os.ReadFile(o.scenarioFile)
	if err != nil {
		return err
	}
	if o.steps, err = scenario.Parse(data); err != nil {
		return fmt.Errorf("%s, %w", o.scenarioFile, err)
	}
	return nil
}

func normalize(name string, url *string) error {
	u, err := cli.Endpoint(*url)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	} else if u == nil {
		return fmt.Errorf("%s is empty", name)
	}
	*url = u.String()
	return nil
}
