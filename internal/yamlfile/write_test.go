package yamlfile

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	pieces := []string{
		"a", " ", "\n", "\t", "\r", "$", "${A}", "${", "}", "{{x}}", "#", ": ", "- ", "'", `"`, `\`, "<<", "null", "~", "true", "1", "+1", "0x1", ".5",
		"2020-01-02", "é", "😀", "\x1b", "\x00", "\u0085", "\u00a0", "\u2028", "\ufeff", "---", "|", "*", "&", "!",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		q := quote(text)
		want := `{"prompt":` + q + `,"z":[` + q + `,{` + q + `:` + q + `},1.50,-2e3,12345678901234567890123,null,true,[],{}]}`
		written, err := yaml.Marshal(Node(gjson.Parse(want)))
		if err != nil {
			t.Fatal(err)
		}
		var got json.RawMessage
		file, err := Parse("f.yaml", written, func(string) (string, bool) { return "", false })
		if err == nil {
			got, err = file.JSON()
		}
		if err != nil || string(got) != want {
			t.Fatalf("%q was written as\n%s\nand read as %s, %v", text, written, got, err)
		}
	}
}
