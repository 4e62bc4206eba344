package api_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/apply"
	"offhook/internal/stopwatch"
	"offhook/internal/yamlfile"
)

func benchNumbers(b *testing.B, n *benchNode, count int) {
	n.publish("a", analysedAgent)
	var text strings.Builder
	text.WriteString("trunks:\n  t: {}\nnumbers:\n")
	for i := range count {
		fmt.Fprintf(&text, "  +1415%d: {trunk_id: t, agent_id: a, timezone: America/Chicago}\n", 2000000+i)
	}
	run := func(b *testing.B) {
		file, err := yamlfile.Parse("numbers.yaml", []byte(text.String()), nil)
		must(b, err)
		must(b, apply.Run(b.Context(), n.client, file, apply.Options{Out: io.Discard}))
	}
	stopwatch.Rounds(b, "apply", 1, run)
	stopwatch.Rounds(b, "apply_unchanged", 1, run)
	stopwatch.Rounds(b, "export", 1, func(b *testing.B) { must(b, apply.Export(b.Context(), n.client, io.Discard, false)) })
	stopwatch.Rounds(b, "list", 15, func(b *testing.B) { n.do(b, "GET /v1/numbers", nil, nil) })
	changes := 0
	stopwatch.Rounds(b, "change_number", 15, func(b *testing.B) {
		changes++
		n.do(b, "PUT /v1/numbers/+14152000000", configs.Number{TrunkID: "t", AgentID: "a", Variables: map[string]string{"change": fmt.Sprint(changes)}}, nil)
	})
	stopwatch.Rounds(b, "change_tenant", 5, func(b *testing.B) {
		changes++
		n.do(b, fmt.Sprint("PUT /v1/tenants/t", changes), configs.TenantSettings{}, nil)
	})
}

// benchAgents lists as many agents, and versions of one.
func benchAgents(b *testing.B, n *benchNode, count int) {
	for i := range count {
		n.publish(fmt.Sprint("a", i), textAgent)
		n.expect(200, "POST /v1/agents/a0/publish", "")
	}
	stopwatch.Rounds(b, "list", 15, func(b *testing.B) { n.do(b, "GET /v1/agents", nil, nil) })
	stopwatch.Rounds(b, "versions", 15, func(b *testing.B) { n.do(b, "GET /v1/agents/a0/versions", nil, nil) })
}
