package speakable

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func split(text string, chunk func() int) (pieces []string, held int) {
	var s Splitter
	for text != "" {
		n := min(chunk(), len(text))
		pieces, text = append(pieces, s.Write(text[:n])...), text[n:]
		held = max(held, len(s.pending))
	}
	if rest := s.Flush(); rest != "" {
		pieces = append(pieces, rest)
	}
	return pieces, held
}

func TestSplitter(t *testing.T) {
	for _, want := range []string{
		"Hello.| How are you?| Fine!| No mark",
		"It is $3.50.| See Dr. Lee at 6 p.m. today.",
		"Write to first.last@example.com.| Thanks.",
		`<speed ratio="1.05"/>Ask J. Smith for No. 5.`,
		"He said “go.”| Émile went.",
		"1. Tea\n|2. Milk",
		"你好。|再见！",
		"Odd.| \uFFFD too.| Yes.",
		strings.Repeat("word ", 40) + "and,| so on",
	} {
		for _, size := range []int{1, 3, 1000} {
			pieces, _ := split(strings.ReplaceAll(want, "|", ""), func() int { return size })
			if got := strings.Join(pieces, "|"); got != want {
				t.Errorf("in chunks of %d:\n got %q\nwant %q", size, got, want)
			}
		}
	}
}

// The work for each byte is bounded by what the splitter holds, so bounding that makes it linear.
func TestPiecesAreTheTextAndLittleIsHeld(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	atoms := []string{"a", "Dr", "B", "3", ".", ". ", "?", ",", " ", "\n", "*", "”", "。", "好", "…", "\uFFFD"}
	for range 200 {
		var text strings.Builder
		for range 30 {
			times := 1
			if random.IntN(20) == 0 {
				times = 1000
			}
			text.WriteString(strings.Repeat(atoms[random.IntN(len(atoms))], times))
		}
		most := 1 << random.IntN(12)
		pieces, held := split(text.String(), func() int { return 1 + random.IntN(most) })
		if strings.Join(pieces, "") != text.String() || !utf8.ValidString(strings.Join(pieces, " ")) || held > 2*(anywhereAfter+lookAhead) {
			t.Fatalf("held %d bytes, and cut %q into %q", held, text.String(), pieces)
		}
	}
}

func BenchmarkSplitter(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 15} {
		text := "End." + strings.Repeat("*", size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				split(text, func() int { return size })
			}
		})
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		" It is **very** *good*. ":         "It is very good.",
		"## Hours\n":                       "Hours.",
		"- Tea\n":                          "Tea.",
		"See [our site](https://a.test).":  "See our site.",
		`Wait<break time="1s"/>now.`:       "Wait now.",
		"Use `code`, _this_ or first_last": "Use code, this or first_last",
		"Great 🎉 news":                     "Great news",
		"2 * 3 < 7 costs $1,000":           "2 * 3 < 7 costs $1,000",
		"---\n":                            "",
		"👍":                                "",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}
