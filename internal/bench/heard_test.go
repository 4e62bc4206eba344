package bench

import (
	"testing"

	"offhook/internal/fake"
)

func TestATurnThatTheModelMissedFailsItsCall(t *testing.T) {
	chat := func(index int, said ...fake.Text) fake.Chat {
		messages := []fake.Message{{Role: "system", Content: fake.Text("The caller is " + nameOf(index) + ".")}}
		for _, text := range said {
			messages = append(messages, fake.Message{Role: "user", Content: text})
		}
		return fake.Chat{Messages: messages}
	}
	var m measurements
	for i := range 3 {
		m.conversations = append(m.conversations, conversation{name: nameOf(i), turns: []string{"Hello.", "I want to book.", "Hello."}})
	}
	m.compareWith([]fake.Chat{
		chat(0, "Hello."), chat(0, "Hello.", "I want"), chat(0, "Hello.", "I want", "to book."), chat(0, "Hello."),
		chat(1, "Hello."), chat(1, "Hello.", "to book."), chat(1, "Hello."), // half of a sentence is lost
		chat(2, "Hello."), chat(2, "I want to book."), // the first turn's request does not stand for the third
	})
	if r := m.report(); r.Unheard != 2 || r.Failed() != 2 || m.conversations[0].failure != "" {
		t.Errorf("got %+v", m.conversations)
	}
}
