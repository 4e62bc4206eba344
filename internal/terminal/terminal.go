// Package terminal prints text that strangers wrote, so that it cannot drive the terminal.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// steers reports a character that moves the cursor, starts an escape code or reorders the line.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func spellOut(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text { // a byte that is not UTF-8 becomes U+FFFD
		if steers(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line returns text on one line, with its control characters spelled out, as in \x1b.
func Line(text string) string {
	return spellOut(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// Table prints rows in columns. The heading's cells are parted by tabs, and it may be empty.
func Table(out io.Writer, heading string, rows [][]string) error {
	var text strings.Builder
	if heading != "" {
		text.WriteString(heading + "\n")
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// JSON prints a value on one line. It also escapes the control characters that JSON allows in a string.
func JSON(out io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, spellOut(string(data), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}
