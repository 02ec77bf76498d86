//go:build full

package main

import (
	"fmt"
	"strings"
)

type series struct {
	name  string
	duels []duel
}

// plot draws a group of bars for each workload, with servernew as 1.
func plot(all []series) string {
	const left, span, line = 190, 470, 19
	longest := 1.0
	for _, s := range all {
		for _, d := range s.duels {
			longest = max(longest, d.ratio)
		}
	}
	var b strings.Builder
	y := 44
	bar := func(name string, ratio float64, fill string) {
		length := ratio / longest * span
		fmt.Fprintf(&b, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="14" fill="%s"/><text x="%.0f" y="%d">%.1fx</text>`+"\n",
			left-8, y, name, left, y-12, length, fill, left+length+6, y, ratio)
		y += line
	}
	for i, workload := range workloads {
		fmt.Fprintf(&b, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y+6, workload)
		y += line + 6
		bar("servernew", 1, "#0969da")
		for _, s := range all {
			bar(s.name, s.duels[i].ratio, "#8c959f")
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="22" font-size="15" font-weight="bold">CPU for each request, relative to servernew (shorter is better)</text>
%s</svg>
`, y, b.String())
}
