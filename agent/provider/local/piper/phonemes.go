package piper

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"unicode/utf8"
)

// espeak runs as a child process, which keeps its GPL code out of this binary.
const espeak = "espeak-ng"

// maxClause is the most bytes of text without punctuation that are spoken in one breath.
const maxClause = 200

var (
	// unspoken is markup, emoji, and what espeak-ng would take for commands.
	unspoken = regexp.MustCompile("[\\p{Cc}\\p{So}\\[\\]*_`]")
	// espeak-ng reads a currency's sign where it stands, before the amount.
	dollars      = regexp.MustCompile(`\$(\d+(?:[,.]\d+)*)`)
	languageFlag = regexp.MustCompile(`\([^)]*\)`)
)

// CheckPhonemizer says how to install the program that voices need, if it is missing.
func CheckPhonemizer() error {
	if _, err := exec.LookPath(espeak); err != nil {
		return errors.New("the local voice needs espeak-ng on the PATH: install it with " +
			"`sudo apt-get install espeak-ng`, `sudo dnf install espeak-ng` or `brew install espeak-ng`")
	}
	return nil
}

// A clause is words and the punctuation that closes them, which espeak-ng drops and a voice needs.
type clause struct {
	words, mark string
}

func clauses(text string) []clause {
	text = dollars.ReplaceAllString(unspoken.ReplaceAllString(text, " "), "$1 dollars")
	var all []clause
	var open string
	words := strings.Fields(text)
	for i, word := range words {
		open += " " + word
		bare := strings.TrimRight(word, `"')”’`)
		mark, _ := utf8.DecodeLastRuneInString(bare)
		last := i == len(words)-1
		switch {
		// Text comes a sentence at a time, so a full stop inside it marks an abbreviation.
		case strings.ContainsRune(",;:!?", mark), last && mark == '.':
			all, open = append(all, clause{open[1:], string(mark)}), ""
		case last, len(open) > maxClause:
			all, open = append(all, clause{words: open[1:]}), ""
		}
	}
	return all
}

// phonemes returns the clause in IPA, or nothing if it has no sound.
func (c clause) phonemes(ctx context.Context, accent string) (string, error) {
	command := exec.CommandContext(ctx, espeak, "-q", "--ipa", "-b", "1", "-v", accent, "--stdin")
	command.Stdin = strings.NewReader(c.words + "\n")
	output, err := command.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("run %s: %w", espeak, err)
	}
	sounds := strings.Fields(languageFlag.ReplaceAllString(string(output), ""))
	if len(sounds) == 0 {
		return "", nil
	}
	return strings.Join(sounds, " ") + c.mark + " ", nil
}
