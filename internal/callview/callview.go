// Package callview prints calls for a person at a terminal. Times are local.
package callview

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"offhook/internal/record"
	"offhook/internal/terminal"
)

const clock = "15:04:05.0"

// List prints a table of calls.
func List(out io.Writer, calls []record.CallSummary) error {
	rows := make([][]string, len(calls))
	for i, c := range calls {
		rows[i] = []string{
			c.ID, c.CreatedAt.Local().Format(time.DateTime), string(c.Direction), cmp.Or(c.FromNumber, "-"), cmp.Or(c.ToNumber, "-"),
			cmp.Or(c.AgentID, "-"), cmp.Or(length(c), "-"), cmp.Or(string(c.EndReason), string(c.Status)),
		}
	}
	return terminal.Table(out, "ID\tSTARTED\tDIRECTION\tFROM\tTO\tAGENT\tLENGTH\tSTATUS", rows)
}

func length(c record.CallSummary) string {
	if c.AnsweredAt.IsZero() || c.EndedAt.IsZero() {
		return ""
	}
	return c.EndedAt.Sub(c.AnsweredAt).Round(time.Second).String()
}

// Status says how far a call has come, or how it ended.
func Status(c record.CallSummary) string {
	parts := []string{string(c.Status), string(c.EndReason), c.EndDetail}
	return terminal.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

// Show prints a call's facts, its timeline, and the wait before each reply by stage.
func Show(out io.Writer, c record.Call) error {
	if err := terminal.Table(out, "", facts(c)); err != nil {
		return err
	}
	text := "\n"
	var waits [][]string
	for _, e := range c.Timeline {
		text += Entry(e)
		if l := e.Latency; l != nil {
			row := []string{e.At.Local().Format(clock)}
			for _, ms := range []int{l.Recognition, l.Tools, l.FirstToken, l.Sentence, l.Voice, l.Held, l.Total} {
				row = append(row, strconv.Itoa(ms))
			}
			waits = append(waits, append(row, fmt.Sprintf("%.40s", e.Text)))
		}
	}
	if _, err := io.WriteString(out, text); err != nil || waits == nil {
		return err
	}
	return terminal.Table(out, "\nWAIT (MS)\tRECOGNITION\tTOOLS\tFIRST TOKEN\tSENTENCE\tVOICE\tHELD\tTOTAL\tREPLY", waits)
}

func facts(c record.Call) [][]string {
	rows := [][]string{
		{"Call", c.ID}, {"Status", Status(c.CallSummary)}, {"Direction", string(c.Direction)}, {"From", c.FromNumber}, {"To", c.ToNumber},
		{"Trunk", c.TrunkID}, {"Contact", c.ContactID}, {"Started", c.CreatedAt.Local().Format(time.DateTime + " MST")}, {"Length", length(c.CallSummary)},
	}
	add := func(name, format string, args ...any) {
		rows = append(rows, []string{name, fmt.Sprintf(format, args...)})
	}
	if c.AgentID != "" {
		add("Agent", "%s, version %d", c.AgentID, c.AgentVersion)
	}
	for _, h := range c.Handoffs {
		add("Handoff", "%s to %s, version %d", h.From, h.To, h.Version)
	}
	for _, t := range c.Transfers {
		add("Transfer", "%s to %s: %s", t.Mode, t.Destination, cmp.Or(t.Error, "succeeded"))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
		add("Variable", "%s=%s", name, c.Variables[name])
	}
	if q := c.Quality; q != nil {
		add("Audio", "%s, %.1f%% lost, %.1f ms of jitter", q.Codec, q.LossPercent, q.JitterMS)
	}
	if a := c.Analysis; a != nil {
		add("Analysis", "%s", cmp.Or(a.Error, a.Outcome, string(a.Status)))
		add("Summary", "%s", a.Summary)
	}
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

// Entry returns the line of a timeline's entry.
func Entry(e record.Entry) string {
	text := e.Text
	if t := e.Tool; t != nil {
		verb := "answered"
		if t.Failed {
			verb = "failed"
		}
		text = fmt.Sprintf("%s %s %s in %d ms: %s", t.Name, t.Arguments, verb, t.DurationMS, text)
	}
	if e.Interrupted {
		text += " [interrupted]"
	}
	if e.Latency != nil {
		text += fmt.Sprintf(" [after %d ms]", e.Latency.Total)
	}
	return fmt.Sprintf("%s  %-9s  %s\n", e.At.Local().Format(clock), terminal.Line(string(e.Role)), terminal.Line(text))
}
