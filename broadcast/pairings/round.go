package pairings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var errNoGames = errors.New("it has no game with two players")

// entry is a game or a bye as a format's parser read it, before the round is selected and validated. A player who is
// missing has an empty name.
type entry struct {
	Pairing
	event string
	round string
	// match is the number of the game's team match, if the format gives one.
	match string
	// location identifies the entry in messages, as in "line 3".
	location string
	warnings []string
}

func formatLine(lineNumber int) string { return "line " + strconv.Itoa(lineNumber) }

func (e *entry) isGame() bool { return e.White.Name != "" && e.Black.Name != "" }

func (e *entry) addWarningf(format string, args ...any) {
	e.warnings = append(e.warnings, e.location+": "+fmt.Sprintf(format, args...))
}

// getMatchKey returns both team names in alphabetical order, or "" unless both are known.
func (e *entry) getMatchKey() string {
	if e.White.Team == "" || e.Black.Team == "" {
		return ""
	}
	return min(e.White.Team, e.Black.Team) + "\n" + max(e.White.Team, e.Black.Team)
}

// buildRound selects the entries of requestedRound, and gives each game a unique table.
func buildRound(entries []entry, requestedRound string) (Round, error) {
	number, err := selectRound(entries, NormalizeLabel(requestedRound))
	if err != nil {
		return Round{}, err
	}
	round := Round{Number: number}
	var games []entry
	for _, e := range entries {
		if e.round != number {
			continue
		}
		round.Warnings = append(round.Warnings, e.warnings...)
		if e.isGame() {
			games = append(games, e)
		} else if e.White.Name != "" {
			round.Byes = append(round.Byes, e.White)
		} else if e.Black.Name != "" {
			round.Byes = append(round.Byes, e.Black)
		}
	}
	if len(games) > maxRoundPairings {
		return Round{}, fmt.Errorf("the round has %d games, and the limit is %d", len(games), maxRoundPairings)
	}
	if clearPlaceholderResults(games) {
		round.Warnings = append(round.Warnings, "every result is 0-0, which is read as not yet played")
	}
	numberTables(games)
	prefixTablesWithMatch(games)
	if err := validateTables(games); err != nil {
		return Round{}, err
	}
	round.Event = games[0].event
	for _, game := range games {
		round.Pairings = append(round.Pairings, game.Pairing)
	}
	return round, nil
}

// selectRound returns the value of entry.round to use, for which entries has at least one game.
func selectRound(entries []entry, requested string) (string, error) {
	var names []string
	hasGames := map[string]bool{}
	lastRound := ""
	for _, e := range entries {
		if e.isGame() && !hasGames[e.round] {
			hasGames[e.round] = true
			lastRound = e.round
			names = append(names, cmp.Or(e.round, "unnumbered"))
		}
	}
	nameList := strings.Join(names, ", ")
	switch {
	case len(names) == 0:
		return "", errNoGames
	case len(names) == 1 && (requested == "" || lastRound == ""):
		return lastRound, nil
	case requested == "":
		return "", fmt.Errorf("it has several rounds (%.100s); choose one with --round", nameList)
	case !hasGames[requested]:
		return "", fmt.Errorf("it has round %.100s, but not round %s; export that round, or correct --round",
			nameList, requested)
	}
	return requested, nil
}

// clearPlaceholderResults removes the results and returns true if there are several games and all are 0-0, which is how
// Swiss-Manager writes a game that has not been played.
func clearPlaceholderResults(games []entry) bool {
	hasRealResult := slices.ContainsFunc(games, func(e entry) bool { return e.Result != resultDoubleLoss || e.Forfeit })
	if hasRealResult || len(games) == 1 {
		return false
	}
	for index := range games {
		games[index].Result = ""
	}
	return true
}

// numberTables numbers the tables in the order of games, unless any game has one. A return game reuses its table.
func numberTables(games []entry) {
	if slices.ContainsFunc(games, func(e entry) bool { return e.Table != "" }) {
		return
	}
	tablesByPlayers := map[string]string{}
	for index := range games {
		players := games[index].FormatPlayers()
		tablesByPlayers[players] = cmp.Or(tablesByPlayers[players], strconv.Itoa(len(tablesByPlayers)+1))
		games[index].Table = tablesByPlayers[players]
	}
}

// prefixTablesWithMatch changes each table to "match.board" if every game belongs to a team match and several matches
// use the same board numbers. Matches are numbered in order of appearance, unless the file numbers them consistently.
func prefixTablesWithMatch(games []entry) {
	matchKeysByTable := map[string]string{}
	ordinals := map[string]string{}
	fileNumbers := map[string]string{}
	hasSharedTable := false
	useFileNumbers := true
	for _, game := range games {
		key := game.getMatchKey()
		if key == "" || game.Table == "" {
			return
		}
		matchKeysByTable[game.Table] = cmp.Or(matchKeysByTable[game.Table], key)
		hasSharedTable = hasSharedTable || matchKeysByTable[game.Table] != key
		ordinals[key] = cmp.Or(ordinals[key], strconv.Itoa(len(ordinals)+1))
		fileNumbers[key] = cmp.Or(fileNumbers[key], game.match)
		useFileNumbers = useFileNumbers && game.match != "" && game.match == fileNumbers[key]
	}
	if !hasSharedTable {
		return
	}
	matchNumbers := ordinals
	if useFileNumbers {
		matchNumbers = fileNumbers
	}
	for index := range games {
		games[index].Table = matchNumbers[games[index].getMatchKey()] + "." + games[index].Table
	}
}

// validateTables checks that each game has a table or a board id, which only its return game may share.
func validateTables(games []entry) error {
	gamesByKey := map[string]entry{}
	for _, game := range games {
		if game.Table == "" && game.BoardID == "" {
			return fmt.Errorf("%s: %s has no table, though other games do; give it one", game.location, game.FormatPlayers())
		}
		key := "table " + game.Table
		if game.BoardID != "" {
			key = "board " + game.BoardID
		}
		if previous, exists := gamesByKey[key]; exists && previous.FormatPlayers() != game.FormatPlayers() {
			return fmt.Errorf("%s and %s both have %s; keep one section in the file, or add a Board ID column",
				previous.location, game.location, key)
		}
		gamesByKey[key] = game
	}
	return nil
}
