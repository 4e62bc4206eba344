package turns

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
)

// The parts of the benchmark, each with its folder of scripts.
const tuning, heldOut = "tuning", "held-out"

var part = flag.String("part", "", "run the benchmark on the `held-out` scenes, or on the tuning scenes, each of which is then listed")

func begin(t *testing.T) *studio {
	if *part != heldOut && *part != tuning {
		t.Skip("run make bench-turns, or pass -part held-out or -part tuning")
	}
	return newStudio(t)
}

func TestTurns(t *testing.T) {
	s := begin(t)
	turns := s.turns()
	fmt.Printf("%d %s turns\n", len(turns), *part)
	fmt.Printf("fixed delays: recogniser %v, model %v, voice %v\n", recognitionDelay, modelDelay, voiceDelay)
	s.compare("As recognised", turns, s)
	s.compare("With punctuation and capitals removed", turns, unpunctuated{s})
}

func TestOverlaps(t *testing.T) {
	s := begin(t)
	results := s.playAll(s.overlaps(), s, configs.TurnHandling{}, true)
	list(results)
	fmt.Printf("\n%-32s %14s %20s\n", "Over the agent's speech", "ended a reply", "or entered history")
	for _, kinds := range [][]string{{backchannel}, {noise}, {echo}, {backchannel, noise, echo}, {interruption}, {hum}} {
		fmt.Printf("%-32s %14s %20s\n", strings.Join(kinds, ", "),
			share(results, kinds, func(o outcome) bool { return o.ended }),
			share(results, kinds, func(o outcome) bool { return o.ended || o.entered }))
	}
}

// compare prints the judge's figures beside those of the fixed silence that has the same median gap.
func (s *studio) compare(title string, scenes []*scene, transcriber provider.Transcriber) {
	judged := s.playAll(scenes, transcriber, configs.TurnHandling{}, false)
	list(judged)
	var baseline []outcome
	wait := gapAt(judged, 50)
	for range 2 { // the second run makes up for the detector's lag
		if baseline != nil {
			wait += gapAt(judged, 50) - gapAt(baseline, 50)
		}
		baseline = s.playAll(scenes, transcriber, configs.TurnHandling{MinPauseMS: wait, MaxPauseMS: wait}, false)
	}
	row := func(name string, figure func([]outcome) any) {
		fmt.Printf("%-40s %16v %20v\n", name, figure(judged), figure(baseline))
	}
	fmt.Printf("\n%-40s %16s %20s\n", title, "judge", fmt.Sprintf("%d ms of silence", wait))
	for _, percent := range []int{50, 75, 90} {
		row(fmt.Sprintf("gap at p%d, ms", percent), func(all []outcome) any { return gapAt(all, percent) })
	}
	kinds := []string{fluent, hesitation, dictation, twoSentences}
	row("unanswered after 3 s", func(all []outcome) any {
		return share(all, kinds, func(o outcome) bool { return !o.spoke || o.gap > 3*time.Second })
	})
	row("cut-ins", func(all []outcome) any { return share(all, kinds, outcome.cutIn) })
	for _, kind := range kinds {
		row("  "+kind, func(all []outcome) any { return share(all, []string{kind}, outcome.cutIn) })
	}
}

func (s *studio) playAll(scenes []*scene, transcriber provider.Transcriber, handling configs.TurnHandling, greets bool) (results []outcome) {
	for _, c := range scenes {
		results = append(results, s.play(c, transcriber, handling, greets))
	}
	return results
}

func list(results []outcome) {
	for _, o := range results {
		if *part == tuning {
			fmt.Printf("# %s; %s; %q; gap %d; ended %v; heard %+v\n", o.kind, o.voice, o.script, o.gap.Milliseconds(), o.ended, o.heard)
		}
	}
}

func (o outcome) cutIn() bool { return o.spoke && o.gap < 0 }

// gapAt returns a percentile, in milliseconds, of the gaps after turns that were heard out.
func gapAt(results []outcome, percent int) int {
	var gaps []int
	for _, o := range results {
		if o.spoke && !o.cutIn() {
			gaps = append(gaps, int(o.gap.Milliseconds()))
		}
	}
	slices.Sort(gaps)
	return gaps[len(gaps)*percent/100]
}

func share(results []outcome, kinds []string, counts func(outcome) bool) string {
	some, all := 0, 0
	for _, o := range results {
		if slices.Contains(kinds, o.kind) {
			if all++; counts(o) {
				some++
			}
		}
	}
	return fmt.Sprintf("%d/%d %3.0f%%", some, all, 100*float64(some)/float64(max(all, 1)))
}

// unpunctuated is a recogniser that gives bare words.
type unpunctuated struct{ provider.Transcriber }

func (u unpunctuated) Transcribe(ctx context.Context, utterance provider.Utterance) (provider.Reading, error) {
	reading, err := u.Transcriber.Transcribe(ctx, utterance)
	reading.Text = strings.NewReplacer(".", "", ",", "", "?", "", "!", "").Replace(strings.ToLower(reading.Text))
	return reading, err
}
