package script

import (
	"encoding/xml"
	"fmt"
	"strings"

	"offhook/internal/record"
)

// String returns a line for a call that passed. For one that failed, the differences and its transcript follow.
func (r Result) String() string {
	heading := strings.TrimSpace(fmt.Sprintf("%s (%.1fs) %s", r.Name, r.Took.Seconds(), r.Call.ID))
	if len(r.Failures) == 0 {
		return "ok    " + heading + "\n"
	}
	details := strings.TrimSpace(strings.Join(r.Failures, "\n") + "\n\n" + r.transcript())
	return "FAIL  " + heading + "\n      " + strings.ReplaceAll(details, "\n", "\n      ") + "\n"
}

func (r Result) transcript() string {
	speakers := map[record.Role]string{record.User: "caller", record.Assistant: "agent", record.Tool: "tool", record.Event: "event"}
	var text strings.Builder
	for _, entry := range r.Call.Timeline {
		line := fmt.Sprintf("%.500s", strings.Join(strings.Fields(entry.Text), " "))
		if entry.Tool != nil {
			line = describeUse(entry.Tool.Name, entry.Tool.Arguments, entry.Tool.Failed) + " -> " + line
		} else if entry.Interrupted {
			line += " [interrupted]"
		}
		fmt.Fprintf(&text, "%-7s %s\n", speakers[entry.Role]+":", line)
	}
	if r.Call.EndReason != "" {
		fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprint("ended:  ", r.Call.EndReason, " ", r.Call.EndDetail)))
	}
	return text.String()
}

// Failed counts the calls that failed.
func Failed(results []Result) (count int) {
	for _, result := range results {
		if len(result.Failures) > 0 {
			count++
		}
	}
	return count
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns results as a JUnit XML report with one suite.
func JUnit(name string, results []Result) ([]byte, error) {
	suite := junitSuite{Name: name, Tests: len(results), Failures: Failed(results)}
	for _, result := range results {
		test := junitCase{Name: result.Name, Class: name, Seconds: fmt.Sprintf("%.3f", result.Took.Seconds()), Output: result.Call.ID + "\n" + result.transcript()}
		if len(result.Failures) > 0 {
			test.Failure = &junitFailure{strings.Join(strings.Fields(result.Failures[0]), " "), strings.Join(result.Failures, "\n")}
		}
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
