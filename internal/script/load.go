package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"offhook/internal/yamlfile"
)

// A Script is a file that has been checked.
type Script struct {
	File
	source yamlfile.Value
}

// Load checks a file. Each error names its line.
func Load(source yamlfile.Value) (*Script, error) {
	data, err := source.JSON()
	if err != nil {
		return nil, err
	}
	var loose any
	if err := json.Unmarshal(data, &loose); err != nil {
		return nil, source.Errorf("%w", err)
	}
	s := &Script{source: source}
	var problems []error
	for _, problem := range huma.NewModelValidator().Validate(reflect.TypeFor[File](), loose) {
		if detail, ok := errors.AsType[*huma.ErrorDetail](problem); ok {
			problem = s.errorAt(detail.Location, explain(detail.Message))
		}
		problems = append(problems, problem)
	}
	if len(problems) == 0 {
		if err := json.Unmarshal(data, &s.File); err != nil {
			return nil, source.Errorf("%w", err)
		}
	}
	for i, call := range s.Calls {
		at := fmt.Sprintf("calls[%d]", i)
		problems = append(problems, s.checkPhrases(at+".greeting", call.Greeting), s.checkPhrases(at+".expect", call.Expect.Turn))
		for j, step := range call.Steps {
			at := stepPath(at, j)
			problems = append(problems, s.checkStep(at, step), s.checkPhrases(at+".expect", step.Expect))
		}
	}
	return s, errors.Join(problems...)
}

func explain(message string) string {
	switch message {
	case "expected string":
		return "expected a text; put quotes around a number"
	case "unexpected property":
		return "a script has no such field here; see docs/testing.md"
	}
	return message
}

func stepPath(call string, step int) string { return fmt.Sprintf("%s.steps[%d]", call, step) }

func (s *Script) errorAt(path, message string) error {
	if path != "" {
		message = path + ": " + message
	}
	return s.source.At(path).Errorf("%s", message)
}

func (s *Script) checkStep(at string, step Step) error {
	actions := []bool{strings.TrimSpace(step.Say) != "", step.WAV != "", step.Keys != "", step.PauseMS != 0}
	if first := slices.Index(actions, true); first < 0 || slices.Contains(actions[first+1:], true) {
		return s.errorAt(at, "give exactly one of say, wav, keys and pause_ms")
	}
	return nil
}

// checkPhrases refuses a phrase with no words, which would match anything or nothing.
func (s *Script) checkPhrases(at string, turn Turn) error {
	for _, phrase := range slices.Concat(turn.Says, turn.NeverSays) {
		for alternative := range strings.SplitSeq(phrase, "|") {
			if normal(alternative) == "" {
				return s.errorAt(at, fmt.Sprintf("%q has a part with no words; remove it", phrase))
			}
		}
	}
	return nil
}
