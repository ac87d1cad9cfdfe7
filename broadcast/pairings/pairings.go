// Package pairings reads a round's pairings from the exports of pairing programs and from spreadsheets: PGN, delimited
// text, XLSX, FIDE's TRF16 and Vega's alphabetical list.
package pairings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes     = 4 << 20
	maxRoundPairings = 5000
	// maxLines bounds the time and memory spent on a file of very short lines, or on the rows of a workbook.
	maxLines = 200_000
)

var (
	zipSignature = []byte("PK\x03\x04")
	// compoundFileSignature starts an .xls workbook, and also an encrypted .xlsx workbook.
	compoundFileSignature = []byte("\xd0\xcf\x11\xe0")

	newlineReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Round is the content of a file for one round.
type Round struct {
	// Event and Number are empty unless the file gives them.
	Event  string
	Number string
	// Pairings holds the games, in the file's order or, if the format has none, in table order.
	Pairings []Pairing
	// Byes holds the players who are listed without an opponent.
	Byes []Player
	// Warnings describes each value that was not understood, with its location, and each assumption that the format
	// made necessary. They must be shown to the operator.
	Warnings []string
}

// Pairing is one game.
type Pairing struct {
	// Table is a number, "match.board" in a round of several team matches, or any other label that the file uses.
	Table string
	// BoardID is the id of the board at the table, if the file gives it.
	BoardID string
	White   Player
	Black   Player
	// Result is "1-0", "0-1", "1/2-1/2", "0-0", "1/2-0" or "0-1/2", or empty if there is none yet.
	Result string
	// Forfeit means that Result was awarded without play.
	Forfeit bool
}

// Player is one side of a game. All fields but Name are empty unless the file gives them.
type Player struct {
	Name   string
	Title  string
	Rating string
	FIDEID string
	Team   string
}

// FormatPlayers returns both names in alphabetical order, so a game and its return game give the same text.
func (p Pairing) FormatPlayers() string {
	return min(p.White.Name, p.Black.Name) + " – " + max(p.White.Name, p.Black.Name)
}

// Load reads a pairings file in any supported format. encodingName applies to text without a byte order mark, and is
// empty for UTF-8. round selects a round, and may be empty if the file has only one.
func Load(path, encodingName, round string) (Round, error) {
	textEncoding := encoding.Nop
	if encodingName != "" {
		var err error
		textEncoding, err = htmlindex.Get(encodingName)
		if err != nil {
			return Round{}, fmt.Errorf("%q is not an encoding; Western European Windows is windows-1252", encodingName)
		}
	}
	data, err := readFile(path)
	if err != nil {
		return Round{}, fmt.Errorf("cannot read the pairings: %w", err)
	}
	parsed, err := parseFile(data, textEncoding, round)
	if err != nil {
		return Round{}, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

func parseFile(data []byte, textEncoding encoding.Encoding, round string) (Round, error) {
	if bytes.HasPrefix(data, compoundFileSignature) {
		return Round{}, errors.New("it is an .xls or password-protected workbook; save it as .xlsx with no password")
	}
	if bytes.HasPrefix(data, zipSignature) {
		entries, err := parseXLSX(data)
		if err != nil {
			return Round{}, err
		}
		return buildRound(entries, round)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(textEncoding.NewDecoder()), data)
	if err != nil {
		return Round{}, err
	}
	return Parse(string(text), round)
}

// Parse reads pairings in any supported text format, which it detects from the content. round is as for Load.
func Parse(text, round string) (Round, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return Round{}, errors.New("it is not UTF-8 text; save it as CSV UTF-8, or name its encoding, " +
			"as in --pairings-encoding windows-1252")
	}
	if strings.TrimSpace(text) == "" {
		return Round{}, errors.New("it is empty")
	}
	text = newlineReplacer.Replace(text)
	if strings.Count(text, "\n") > maxLines {
		return Round{}, fmt.Errorf("it is over the limit of %d lines; export only one round", maxLines)
	}
	// Each parser returns no entries and no error for text in another format.
	for _, parseFormat := range []func(string) ([]entry, error){parsePGN, parseTRF, parseVega, parseCSV} {
		entries, err := parseFormat(text)
		if err != nil {
			return Round{}, err
		}
		if len(entries) > 0 {
			return buildRound(entries, round)
		}
	}
	return Round{}, errNoGames
}
