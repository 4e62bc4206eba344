package configs

import (
	"slices"
	"testing"
	"time"
)

func TestStockMessagesFollowTheLanguageAndOwnOnesStay(t *testing.T) {
	c := AgentConfig{ErrorMessage: "Oops."}
	for _, step := range [][2]string{{"en", "en"}, {"pt-BR", "pt"}, {"pl", "en"}} {
		c.Language = step[0]
		if p := c.Check(); p != nil || c.RepeatMessage != stock[step[1]].repeat || c.ErrorMessage != "Oops." {
			t.Errorf("%s: %q, %q, %v", c.Language, c.RepeatMessage, c.ErrorMessage, p)
		}
	}
}

func TestIdleDefaults(t *testing.T) {
	for _, c := range []struct {
		language, channel string
		manners           Manners
		prompts           int
		longest           time.Duration
		refused           bool
	}{
		{"en-GB", Voice, Manners{}, 2, time.Minute, false},
		{"en", Voice, Manners{IdleMessages: []string{}}, 0, time.Minute, false},
		{"de", Voice, Manners{}, 0, time.Minute, false},
		{"de", Voice, Manners{IdleAfter: 30}, 2, 90 * time.Second, false},
		{"pl", Voice, Manners{IdleMessages: []string{"Halo?"}, MaxSilence: 20}, 1, 20 * time.Second, false},
		{"pl", Voice, Manners{IdleAfter: 10}, 0, time.Minute, true},
		{"de", Text, Manners{}, 0, 30 * time.Minute, false},
	} {
		config := AgentConfig{Language: c.language, Channel: c.channel, TurnHandling: TurnHandling{Manners: c.manners}}
		problems := config.Check()
		if _, prompts := config.IdlePrompts(); len(prompts) != c.prompts || config.LongestSilence() != c.longest || (problems != nil) != c.refused {
			t.Errorf("%+v: %q, %v, %v", c, prompts, config.LongestSilence(), problems)
		}
	}
}

func TestFallbacksAreCheckedAndReferredTo(t *testing.T) {
	c := AgentConfig{Channel: Text, LLM: &Engines{Engine: Engine{Provider: OpenAI}, Fallbacks: []Engine{{Provider: Deepgram}}}}
	problems := append(c.Check(), c.Publishable(func(id string) *Provider { return &Provider{Type: id} })...)
	if len(problems) != 1 || !slices.Contains(c.Needs(), Reference{"config.llm.fallbacks[0].provider", Providers, Deepgram}) {
		t.Errorf("problems %v, needs %v", problems, c.Needs())
	}
}
