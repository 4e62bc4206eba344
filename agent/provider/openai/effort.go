package openai

import "regexp"

// An effort is one way to ask for little reasoning. The zero value asks nothing.
type effort struct {
	Level    string           `json:"reasoning_effort,omitempty"`
	Template *templateOptions `json:"chat_template_kwargs,omitempty"` // vLLM and llama.cpp
}

type templateOptions struct {
	EnableThinking bool `json:"enable_thinking"`
}

// reasoners are the models that reason unless told otherwise. GPT-5.1 to 5.4 do not, and some of
// them refuse any level beside tools; from 5.6 on, tools need the level none.
var reasoners = []struct {
	name    *regexp.Regexp
	efforts []effort
}{
	{regexp.MustCompile(`(^|/)gpt-5($|-)|gemini-([3-9]|flash|pro)`), []effort{{Level: "minimal"}, {Level: "low"}, {}}},
	{regexp.MustCompile(`(^|/)gpt-(5\.[5-9]|[6-9])|gemini-2\.5`), []effort{{Level: "none"}, {Level: "low"}, {}}},
	{regexp.MustCompile(`(^|/)o[1-9]($|-)|gpt-oss`), []effort{{Level: "low"}, {}}},
	{regexp.MustCompile(`(?i)qwen-?3`), []effort{{"none", &templateOptions{}}, {Level: "none"}, {Template: &templateOptions{}}, {}}},
}

func effortsOf(model string) []effort {
	for _, family := range reasoners {
		if family.name.MatchString(model) {
			return family.efforts
		}
	}
	return []effort{{}}
}
