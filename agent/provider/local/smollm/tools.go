package smollm

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"offhook/configs"
	"offhook/internal/record"
)

// The model was not trained to call tools, and in a conversation never does. It can continue a
// list of labelled sentences, though, so each turn is first added to such a list, with the tools'
// names for labels.
const (
	arrow  = " =>"
	noTool = "other"
	// maxLabelled is how many of a turn's last tokens are labelled.
	maxLabelled = 48
)

var (
	quoted = regexp.MustCompile(`["“]([^"”]+)["”]`)

	smallTalk = []string{
		"Hi there.", "Who am I speaking to?", "Yes, thanks.", "What does that cost?", "All right.", "Hold on.",
		"No, not really.", "Where can I find you?", "Thanks a lot.", "Please tell me a joke.", "I have a problem.", "Sure.",
	}
	builtinExamples = map[string][]string{
		configs.EndCall:  {"Goodbye.", "Thank you, bye.", "That is all I needed. See you.", "Okay, bye now."},
		configs.Remember: {"My name is Sam.", "Please remember that I live in York.", "Hello, this is Alex.", "Remember that my dog is called Rex."},
	}
)

// facts shows how to fill in the remember tool, which the model cannot work out from a conversation.
const facts = `Each sentence is turned into the fact that it states.
My name is Sam. => {"key": "name", "value": "Sam"}
Please remember that I live in York. => {"key": "town", "value": "York"}
Hello, this is Alex. => {"key": "name", "value": "Alex"}
Remember that my dog is called Rex. => {"key": "dog", "value": "Rex"}
`

// examples returns what a caller might say to need a tool: whatever its description quotes.
func examples(tool record.ToolSpec) []string {
	all := slices.Clone(builtinExamples[tool.Name])
	for _, match := range quoted.FindAllStringSubmatch(tool.Description, -1) {
		all = append(all, match[1])
	}
	if all == nil {
		return []string{tool.Description}
	}
	return all
}

// label names a tool in the list. The model knows a goodbye better than it knows the end of a call.
func label(tool record.ToolSpec) string {
	if tool.Name == configs.EndCall {
		return "goodbye"
	}
	return tool.Name
}

// labelled returns the list that a turn is added to. Labels alternate, since a model continues a run.
func labelled(tools []record.ToolSpec) string {
	head := "Each thing a caller says is labelled with the tool it needs.\n"
	rounds := make([]string, len(smallTalk))
	for i, tool := range tools {
		summary, _, _ := strings.Cut(tool.Description, ". ")
		head += label(tool) + ": " + summary + "\n"
		all := examples(tool)
		for j, example := range all {
			rounds[(j*len(rounds)/len(all)+i)%len(rounds)] += example + arrow + " " + label(tool) + "\n"
		}
	}
	list := head + noTool + ": Anything else.\n\n"
	for i, round := range rounds {
		list += smallTalk[i] + arrow + " " + noTool + "\n" + round
	}
	return list
}

// listed returns a list with the caller's words at the start of a new line.
func (m *Model) listed(list, words string) []int {
	turn := m.tokenizer.encode(strings.Join(strings.Fields(words), " "))
	return append(m.tokenizer.encode(list), turn[max(len(turn)-maxLabelled, 0):]...)
}

// pick returns the tool that the caller's words need, or nil.
func (m *Model) pick(ctx context.Context, tools []record.ToolSpec, words string, alive func()) (*record.ToolSpec, error) {
	s, err := m.begin(ctx, m.listed(labelled(tools), words), alive)
	if err != nil {
		return nil, err
	}
	defer s.end()
	s.write(arrow)
	scores, err := s.scores(ctx)
	if err != nil {
		return nil, err
	}
	score := func(label string) float32 { return scores[m.tokenizer.encode(" " + label)[0]] }
	var likely []record.ToolSpec
	var labels []string
	for _, tool := range tools {
		if score(label(tool))-score(noTool) > lead(tool) {
			likely, labels = append(likely, tool), append(labels, " "+label(tool)+"\n")
		}
	}
	if likely == nil {
		return nil, nil
	}
	w := jsonWriter{sequence: s}
	chosen := w.choose(ctx, labels...)
	return &likely[chosen], w.err
}

// lead is how far, in logits, a tool's label must be ahead of none. Hanging up on a caller who
// said "okay" is far worse than leaving a caller to hang up.
func lead(tool record.ToolSpec) float32 {
	if tool.Name == configs.EndCall {
		return 2
	}
	return 0.5
}

// call has the model fill in a tool's arguments from the conversation.
func (s *sequence) call(ctx context.Context, tool record.ToolSpec) (record.ToolCall, error) {
	w := jsonWriter{sequence: s, pending: "Calling " + tool.Name + " with"}
	if tool.Name == configs.Remember {
		w.pending = arrow
	}
	w.object(ctx, gjson.ParseBytes(tool.Parameters), 0)
	return record.ToolCall{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: strings.TrimSpace(w.text.String())}, w.err
}
