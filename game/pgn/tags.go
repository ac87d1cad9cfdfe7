// Package pgn parses, formats and stores games in Portable Game Notation. It handles syntax only, and does not check
// the rules of chess.
package pgn

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// Unknown is the value of a tag that has not been set.
	Unknown = "?"
	// UnknownDate is the value of a Date tag that has not been set.
	UnknownDate = "????.??.??"

	maxTagValueBytes = 255
)

// Tags is an ordered list of name and value pairs. Lookups ignore the case of names.
type Tags [][2]string

var (
	// Pairing programs do not escape quotes in names, so a value extends to the last quote of the line.
	tagPattern   = regexp.MustCompile(`^\[\s*(\w+)\s*"(.*)"\s*\]$`)
	tagEscaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\r", " ")
	tagUnescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
)

// ParseTag parses a line that holds one tag, and sanitizes its value. ok is false for any other line.
func ParseTag(line string) (tag [2]string, ok bool) {
	match := tagPattern.FindStringSubmatch(strings.TrimSpace(line))
	if match == nil {
		return tag, false
	}
	return [2]string{match[1], SanitizeTagValue(tagUnescaper.Replace(match[2]))}, true
}

// SanitizeTagValue converts text to one line of valid UTF-8 of at most 255 bytes. It replaces each run of white space
// and control characters with one space. The result shares no memory with text.
func SanitizeTagValue(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), isSeparator), " ")
	truncated := strings.ToValidUTF8(text[:min(len(text), maxTagValueBytes)], "")
	return strings.Clone(strings.TrimSpace(truncated))
}

// FormatDate returns the value of a Date tag. A date before 2000 comes from a clock that has not been set, and gives
// UnknownDate.
func FormatDate(date time.Time) string {
	const minValidYear = 2000
	if date.Year() < minValidYear {
		return UnknownDate
	}
	return date.Format("2006.01.02")
}

// Has reports whether a tag with this name exists.
func (t Tags) Has(name string) bool { return t.findIndex(name) >= 0 }

// Get returns the value of a tag, or "" if it is missing or Unknown.
func (t Tags) Get(name string) string {
	if i := t.findIndex(name); i >= 0 && t[i][1] != Unknown {
		return t[i][1]
	}
	return ""
}

// With returns the tags with name set to value, and does not modify t. An empty value changes nothing.
func (t Tags) With(name, value string) Tags {
	if value == "" {
		return t
	}
	i := t.findIndex(name)
	if i < 0 {
		return append(slices.Clip(t), [2]string{name, value})
	}
	updated := slices.Clone(t)
	updated[i][1] = value
	return updated
}

// String returns the tag section, including the blank line that ends it. Line breaks in values become spaces.
func (t Tags) String() string {
	var text strings.Builder
	for _, tag := range t {
		text.WriteString("[" + tag[0] + ` "` + tagEscaper.Replace(tag[1]) + "\"]\n")
	}
	return text.String() + "\n"
}

func (t Tags) findIndex(name string) int {
	return slices.IndexFunc(t, func(tag [2]string) bool { return strings.EqualFold(tag[0], name) })
}
