package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"offhook/internal/fake"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

// runPage runs a page's examples in order. A yaml block is saved as agent.yaml and an sh block is
// run. A json block is part of what that printed, and an http block is the clinic's next request.
func (s *scene) runPage(name string, clinic *endpoint) {
	if _, err := exec.LookPath("curl"); err != nil {
		s.Skip("the examples need curl")
	}
	page, err := os.ReadFile(filepath.Join("..", "docs", name))
	s.Check(err)
	dir, requests, checked := s.TempDir(), 0, 0
	var printed []byte
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		switch kind, text := block[1], block[2]; kind {
		case "yaml":
			s.Check(os.WriteFile(filepath.Join(dir, "agent.yaml"), []byte(text), 0o600))
		case "sh":
			shell := exec.CommandContext(s.Soon(), "sh", "-ec", `offhook() { "$BINARY" "$@"; }; `+text)
			shell.Dir = dir
			shell.Env = append(os.Environ(), "BINARY="+binary, "OFFHOOK_URL=http://"+s.Node.HTTP, "OFFHOOK_API_KEY="+s.Node.Key,
				"CLINIC_URL="+clinic.URL, "CLINIC_KEY=example-key", "no_proxy=127.0.0.1")
			printed, err = shell.CombinedOutput()
			s.Want(err == nil, "%s%v: %s", text, err, printed)
		case "json":
			s.wantPartOf(text, printed)
			checked++
		case "http":
			got := s.Received(clinic, requests+1)[requests]
			head, body, _ := strings.Cut(text, "\n\n")
			lines := strings.Split(strings.TrimSpace(head), "\n")
			s.Want(lines[0] == got.Method+" "+got.RequestURI, "got %s %s, want %s", got.Method, got.RequestURI, lines[0])
			for _, line := range lines[1:] {
				header, value, _ := strings.Cut(line, ": ")
				s.Want(got.Header.Get(header) == value, "%v lacks %s", got.Header, line)
			}
			if requests++; body != "" {
				s.wantPartOf(body, got.Body)
			}
		default:
			s.Fatalf("a %s block cannot be run", kind)
		}
	}
	s.Want(checked > 0 && requests == len(clinic.Requests()), "the page shows %d outputs, and %d of %d requests", checked, requests, len(clinic.Requests()))
}

func (s *scene) wantPartOf(example string, actual []byte) {
	s.Helper()
	var want, got any
	s.Check(json.Unmarshal([]byte(example), &want))
	s.Want(json.Unmarshal(actual, &got) == nil && isPartOf(want, got), "the page has %s and the node gave %s", example, actual)
}

// isPartOf lets an example leave out members, and write "…" for any string that is not empty.
func isPartOf(want, got any) bool {
	members, isObject := want.(map[string]any)
	if !isObject {
		text, _ := got.(string)
		return want == "…" && text != "" || reflect.DeepEqual(want, got)
	}
	actual, ok := got.(map[string]any)
	for name, member := range members {
		ok = ok && isPartOf(member, actual[name])
	}
	return ok
}

func TestVariablesPage(t *testing.T) {
	s := newScene(t)
	s.runPage("variables.md", s.Endpoint(http.StatusOK, ""))
}

func TestToolsPage(t *testing.T) {
	const slots, booked = `{"slots":[{"id":"s-17","time":"09:30"}]}`, `{"reference":"B42"}`
	s := newScene(t)
	s.Script(replies{
		"Book the first slot on Monday, for two.": {Calls: []fake.Function{{Name: "find_slot", Arguments: `{"day":"Monday"}`}}},

		slots:  {Calls: []fake.Function{{Name: "book_slot", Arguments: `{"people":2}`}}},
		booked: {Say: "You are booked for Monday at 09:30."},
	})
	s.runPage("tools.md", s.Responder(func(r request) (int, string) {
		if r.Method == http.MethodPut {
			return http.StatusOK, booked
		}
		return http.StatusOK, slots
	}))
}
