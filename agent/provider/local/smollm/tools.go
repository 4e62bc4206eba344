package smollm

import (
	"context"
	"crypto/rand"
	"regexp"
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
	farewells = []string{"Goodbye.", "Thank you, bye.", "That is all I needed. See you.", "Okay, bye now."}
)

// examples returns what a caller might say to need a tool: whatever its description quotes.
func examples(tool record.ToolSpec) []string {
	var all []string
	if tool.Name == configs.EndCall {
		all = append(all, farewells...)
	}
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

// pick returns the tool that the caller's words need, or nil.
func (m *Model) pick(ctx context.Context, tools []record.ToolSpec, words string, alive func()) (*record.ToolSpec, error) {
	turn := m.tokenizer.encode(strings.Join(strings.Fields(words), " "))
	s, err := m.begin(ctx, append(m.tokenizer.encode(labelled(tools)), turn[max(len(turn)-maxLabelled, 0):]...), alive)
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
	w.object(ctx, gjson.ParseBytes(tool.Parameters), 0)
	return record.ToolCall{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: strings.TrimSpace(w.text.String())}, w.err
}
