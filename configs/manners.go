package configs

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Manners are the parts of turn handling that concern the greeting and a silent caller.
type Manners struct {
	MaxSilence    int      `json:"max_silence_seconds,omitempty" minimum:"1" maximum:"604800" doc:"The quiet that ends a call; by default 60 for voice and 1800 for text."`
	IdleAfter     int      `json:"idle_seconds,omitempty" minimum:"1" maximum:"3600" doc:"The wait for the caller before each idle message; 15 by default."`
	IdleMessages  []string `json:"idle_messages,omitzero" maxItems:"10" doc:"Said in turn to a silent caller. An empty list turns them off. An English agent has two by default."`
	GreetingWhole bool     `json:"uninterruptible_greeting,omitempty" doc:"The greeting is played to its end, and what the caller says over it is answered afterwards."`
	LeadInMS      int      `json:"lead_in_ms,omitempty" minimum:"0" maximum:"5000" doc:"Silence before the greeting, for a carrier that clips it."`
}

// stockPhrases are what an agent says in one language unless it is given other words.
type stockPhrases struct{ repeat, failed, down, wait, there, stillHere string }

var stock = map[string]stockPhrases{
	"en": {
		"Sorry, I did not catch that. Could you say it again?", "Sorry, something went wrong on my side. Could you say that again?",
		"Sorry, we are having technical trouble. Please call again later.", "One moment, please.",
		"Are you still there?", "I cannot hear you. If you are there, please say something.",
	},
	"es": {
		"Perdone, no le he entendido. ¿Puede repetirlo?", "Perdone, he tenido un problema. ¿Puede repetirlo?",
		"Lo sentimos, tenemos problemas técnicos. Por favor, vuelva a llamar más tarde.", "Un momento, por favor.",
		"¿Sigue ahí?", "No le oigo. Si sigue ahí, diga algo, por favor.",
	},
	"fr": {
		"Pardon, je n'ai pas compris. Pouvez-vous répéter ?", "Pardon, j'ai rencontré un problème. Pouvez-vous répéter ?",
		"Nous rencontrons un problème technique. Merci de rappeler plus tard.", "Un instant, s'il vous plaît.",
		"Êtes-vous toujours là ?", "Je ne vous entends pas. Si vous êtes là, dites quelque chose, s'il vous plaît.",
	},
	"de": {
		"Entschuldigung, das habe ich nicht verstanden. Können Sie es wiederholen?", "Entschuldigung, bei mir ist etwas schiefgegangen. Können Sie das wiederholen?",
		"Leider haben wir technische Probleme. Bitte rufen Sie später noch einmal an.", "Einen Moment, bitte.",
		"Sind Sie noch da?", "Ich kann Sie nicht hören. Wenn Sie noch da sind, sagen Sie bitte etwas.",
	},
	"pt": {
		"Desculpe, não entendi. Pode repetir?", "Desculpe, tive um problema. Pode repetir?",
		"Desculpe, estamos com problemas técnicos. Por favor, ligue mais tarde.", "Um momento, por favor.",
		"Ainda está aí?", "Não consigo ouvir. Se ainda estiver aí, diga alguma coisa, por favor.",
	},
	"it": {
		"Mi scusi, non ho capito. Può ripetere?", "Mi scusi, ho avuto un problema. Può ripetere?",
		"Ci scusiamo, abbiamo un problema tecnico. La preghiamo di richiamare più tardi.", "Un momento, per favore.",
		"È ancora in linea?", "Non la sento. Se è in linea, dica qualcosa, per favore.",
	},
	"nl": {
		"Sorry, dat heb ik niet verstaan. Kunt u het herhalen?", "Sorry, er ging bij mij iets mis. Kunt u dat herhalen?",
		"Sorry, we hebben een technische storing. Belt u later nog eens terug.", "Een ogenblik, alstublieft.",
		"Bent u er nog?", "Ik hoor u niet. Als u er nog bent, zeg dan alstublieft iets.",
	},
}

func (c *AgentConfig) baseLanguage() string {
	base, _, _ := strings.Cut(c.Language, "-")
	return base
}

// checkManners fills in the apologies. One that was filled in before follows a change of language.
func (c *AgentConfig) checkManners(p *Problems) {
	fill := func(message *string, of func(stockPhrases) string) {
		for _, other := range stock {
			if *message == of(other) {
				*message = ""
			}
		}
		orDefault(message, of(cmp.Or(stock[c.baseLanguage()], stock["en"])))
	}
	fill(&c.RepeatMessage, func(s stockPhrases) string { return s.repeat })
	fill(&c.ErrorMessage, func(s stockPhrases) string { return s.failed })
	fill(&c.FailureMessage, func(s stockPhrases) string { return s.down })

	const maxMessage = 500
	for i, message := range c.TurnHandling.IdleMessages {
		if strings.TrimSpace(message) == "" || len([]rune(message)) > maxMessage {
			p.Add(fmt.Sprintf("config.turn_handling.idle_messages[%d]", i), "must have 1 to %d characters", maxMessage)
		}
	}
	if _, messages := c.IdlePrompts(); messages == nil && c.TurnHandling.IdleAfter > 0 {
		p.Add("config.turn_handling.idle_messages", "has no default in the language %s; give the texts, or leave out idle_seconds", c.Language)
	}
}

// IdlePrompts returns what is said to a silent caller, and the wait before each.
func (c *AgentConfig) IdlePrompts() (after time.Duration, messages []string) {
	t := c.TurnHandling
	messages = t.IdleMessages
	if s, known := stock[c.baseLanguage()]; messages == nil && known && (c.baseLanguage() == "en" || t.IdleAfter > 0) {
		messages = []string{s.there, s.stillHere}
	}
	return time.Duration(cmp.Or(t.IdleAfter, 15)) * time.Second, messages
}

// LongestSilence returns how long the caller is waited for before the call is ended.
func (c *AgentConfig) LongestSilence() time.Duration {
	usual := 30 * time.Minute
	if c.Channel == Voice {
		after, messages := c.IdlePrompts()
		usual = max(time.Minute, after*time.Duration(len(messages)+1)) // time for every prompt and its answer
	}
	return cmp.Or(time.Duration(c.TurnHandling.MaxSilence)*time.Second, usual)
}

// WaitMessage returns how to ask for patience in the agent's language, or "" if that is not known.
func (c *AgentConfig) WaitMessage() string { return stock[c.baseLanguage()].wait }
