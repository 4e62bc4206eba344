package turns

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The kinds of scene: first the caller's turns, then what may come over the agent's speech.
const (
	fluent       = "no pause"
	hesitation   = "pause in a sentence"
	dictation    = "pause in a number or spelling"
	twoSentences = "pause between sentences"

	backchannel  = "backchannel"
	noise        = "noise"
	echo         = "echo"
	interruption = "interruption"
	hum          = "closed-mouth hum"
)

var espeakVoices = []string{"en-us", "en-us+f3", "en-gb", "en-us+m3"}

// A scene is one short call.
type scene struct {
	kind, voice, script string
	seed                [32]byte

	caller clip // from the start of the call to the end of its last word
	agent  string
	// The line.
	hiss, loss, echoGain float64
	echoDelay            time.Duration
}

// newScene draws a scene's line.
func newScene(kind, voice, script string) (*scene, *rand.Rand) {
	c := &scene{kind: kind, voice: voice, script: script, agent: linda}
	c.seed = sha256.Sum256([]byte(kind + voice + script))
	random := rand.New(rand.NewChaCha8(c.seed))
	c.hiss = speechLevel * decibels(-45)
	switch random.IntN(4) {
	case 0:
		c.hiss = speechLevel * decibels(-18-10*random.Float64())
	case 1:
		c.loss = 0.05
	}
	if voice == linda || kind == echo && random.IntN(2) == 0 {
		c.agent = john
	}
	if kind == echo || random.IntN(4) == 0 {
		c.echoGain, c.echoDelay = decibels(-8-17*random.Float64()), between(random, 100*ms, 400*ms)
	}
	return c, random
}

func (s *studio) lines(name string) []string {
	data, err := os.ReadFile(filepath.Clean(filepath.Join("testdata", *part, name)))
	s.check(err)
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

func voicesFor(i int) []string { return []string{linda, john, espeakVoices[i%len(espeakVoices)]} }

// turns returns the scenes in which the caller speaks and the agent should wait for the end.
func (s *studio) turns() (scenes []*scene) {
	add := func(c *scene, script string, parts ...clip) {
		c.script, c.caller = script, slices.Concat(silence(800*ms), slices.Concat(parts...))
		scenes = append(scenes, c)
	}
	// The sentence is spoken whole and cut afterwards, so the first part sounds unfinished.
	addCut := func(c *scene, random *rand.Rand, whole clip, first, second string) {
		before, after := whole.cut(whole.boundary(s.say("en-us", first), s.say("en-us", second)))
		add(c, first+" | "+second, before, silence(between(random, 300*ms, 1500*ms)), after)
	}
	addSentence := func(voice, text string, whole clip) {
		c, random := newScene(fluent, voice, text)
		if random.IntN(5) < 2 {
			add(c, text, whole)
			return
		}
		words := strings.Fields(text)
		at := 2 + random.IntN(len(words)-2)
		c.kind = hesitation
		addCut(c, random, whole, strings.Join(words[:at], " "), strings.Join(words[at:], " "))
	}
	for i, text := range s.lines("sentences.txt") {
		for _, voice := range voicesFor(i) {
			addSentence(voice, text, s.say(voice, text))
		}
	}
	for i, script := range s.lines("dictations.txt") {
		first, second, _ := strings.Cut(script, " | ")
		voices := voicesFor(i)
		if *part == tuning {
			voices = voices[i%2:][:2]
		}
		for _, voice := range voices {
			c, random := newScene(dictation, voice, script)
			add(c, script, s.say(voice, first), silence(between(random, 300*ms, 1500*ms)), s.say(voice, second))
		}
	}
	for i, script := range s.lines("pairs.txt") {
		first, second, _ := strings.Cut(script, " | ")
		for _, voice := range voicesFor(i) {
			c, random := newScene(twoSentences, voice, script)
			add(c, script, s.say(voice, first), silence(between(random, 200*ms, 900*ms)), s.say(voice, second))
		}
	}
	for _, prompt := range s.recordedSentences() {
		addSentence(recorded, prompt[2], s.say(recorded, prompt[1]))
	}
	if *part == heldOut {
		return scenes
	}
	// These were recorded in parts, so the first ends as a voice does, and not at a cut.
	for _, names := range [][2]string{
		{"conf-thereare", "conf-otherinparty"}, {"conf-enteringno", "digits/12"}, {"vm-youhave", "vm-nomore"},
		{"at-tone-time-exactly", "digits/11"}, {"privacy-to-blacklist-last-caller", "from-unknown-caller"},
		{"queue-thereare", "digits/3"}, {"vm-theperson", "vm-isunavail"}, {"queue-holdtime", "queue-minutes"},
	} {
		script := names[0] + " | " + names[1]
		c, random := newScene(hesitation, recorded, script)
		add(c, script, s.say(recorded, names[0]), silence(between(random, 300*ms, 1500*ms)), s.say(recorded, names[1]))
	}
	return scenes
}

// recordedSentences returns the line, name and text of recordings that are one sentence of 4 to 16 words.
// Those of up to 9 words that open in the commonest ways are for tuning, and the rest are held out.
func (s *studio) recordedSentences() [][]string {
	file, err := os.Open(transcripts)
	s.check(err)
	defer func() { s.check(file.Close()) }()
	unzipped, err := gzip.NewReader(file)
	s.check(err)
	list, err := io.ReadAll(unzipped)
	s.check(err)
	sentence := regexp.MustCompile(`(?m)^([\w-]+): ([A-Z][a-z']*,?(?: [a-z']+,?){3,15}[.?])\r?$`)
	common := regexp.MustCompile(`^(?:The|That|This|You|Your|Please|All|There|I|No|We)(?: [a-z']+){3,8}\.$`)
	return slices.DeleteFunc(sentence.FindAllStringSubmatch(string(list), -1), func(prompt []string) bool {
		_, err := os.Stat(recordings + prompt[1] + ".wav")
		return err != nil || common.MatchString(prompt[2]) != (*part == tuning)
	})
}

var twoHums, oneHum = regexp.MustCompile(`(?i)\bm+-?hm+\b`), regexp.MustCompile(`(?i)\bmm+\b`)

// pronounced respells the hums that every voice would read out as letters, "em em aitch em".
func pronounced(script string) string {
	return oneHum.ReplaceAllString(twoHums.ReplaceAllString(script, "um-hum"), "um")
}

// overlaps returns the scenes in which something is heard while the agent speaks.
func (s *studio) overlaps() (scenes []*scene) {
	add := func(kind, voice, script string, sound func(*rand.Rand) clip) {
		c, random := newScene(kind, voice, script)
		c.caller = slices.Concat(silence(between(random, 1000*ms, 3500*ms)), sound(random))
		scenes = append(scenes, c)
	}
	// A scene's script is its seed, so the label gives held-out words a line of their own.
	say, label, noiseTakes, echoTakes := s.retake, " apart ", 12, 54
	if *part == tuning {
		say, label, noiseTakes, echoTakes = s.say, " ", 10, 80
	}
	addSpeech := func(kind string, gain float64, voices []string, script string) {
		for _, voice := range voices {
			add(kind, voice, strings.TrimSpace(script+label), func(*rand.Rand) clip { return say(voice, pronounced(script)).atLevel(speechLevel * decibels(gain)) })
		}
	}
	for i, text := range s.lines("backchannels.txt") {
		addSpeech(backchannel, -4, voicesFor(i), text)
	}
	for i, text := range s.lines("interruptions.txt") {
		addSpeech(interruption, 0, voicesFor(i), text)
	}
	if *part == tuning {
		for _, name := range []string{"digits/oh", "auth-thankyou"} {
			addSpeech(backchannel, -4, []string{recorded}, name)
		}
		for _, name := range []string{"vm-no", "one-moment-please", "please-try-again", "vm-sorry", "conf-errormenu", "digits/day-2"} {
			addSpeech(interruption, 0, []string{recorded}, name)
		}
	}
	for take := range noiseTakes {
		for _, n := range noises {
			add(noise, "", fmt.Sprint(n.name, label, take), func(r *rand.Rand) clip { return n.make(r).atLevel(speechLevel * decibels(2-12*r.Float64())) })
		}
	}
	for take := range 40 {
		add(hum, "", fmt.Sprint("hum", label, take), func(r *rand.Rand) clip { return hummed(r).atLevel(speechLevel * decibels(-4)) })
	}
	for take := range echoTakes {
		add(echo, "", fmt.Sprint("echo", label, take), func(*rand.Rand) clip { return silence(2 * time.Second) })
	}
	return scenes
}
