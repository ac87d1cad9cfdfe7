package pairings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"boardwatch/game/pgn"
)

// The record types of FIDE's Tournament Report File, version TRF16.
const (
	trfPlayerRecord = "001"
	trfEventRecord  = "012"
	trfTeamRecord   = "013"
)

// The repeated fields of TRF16, by 1-based column as in the specification.
const (
	trfFirstRoundColumn  = 92
	trfRoundWidth        = 10
	trfFirstMemberColumn = 37
	maxTRFRounds         = 100
)

// trfSpan is the first and last 1-based column of a field.
type trfSpan [2]int

var (
	trfNumberSpan   = trfSpan{5, 8}
	trfTitleSpan    = trfSpan{11, 13}
	trfNameSpan     = trfSpan{15, 47}
	trfRatingSpan   = trfSpan{49, 52}
	trfFIDEIDSpan   = trfSpan{58, 68}
	trfTeamNameSpan = trfSpan{5, 36}

	trfMarkerPattern = regexp.MustCompile(`(?m)^001 [ \d]{3}\d [ A-Za-z][ A-Za-z]{3} .{33} [ \d]{4} `)
	// trfRoundPattern has the opponent's number, the colour and the result code in groups 1 to 3.
	trfRoundPattern = regexp.MustCompile(`^( *\d*) ([wb -]) ([-+=10wdlhfuz *])  $`)

	// trfTitles maps the abbreviations of older files to titles.
	trfTitles = map[string]string{"g": "GM", "m": "IM", "f": "FM", "c": "CM", "wg": "WGM", "wm": "WIM", "wf": "WFM"}
	// trfHalfPoints maps a result code to twice its score. F, U and H are byes.
	trfHalfPoints = map[string]int{"1": 2, "w": 2, "+": 2, "f": 2, "u": 2, "=": 1, "d": 1, "h": 1}
)

// trfPlayer is a player record.
type trfPlayer struct {
	Player
	number   int
	location string
	rounds   []trfRound
	// teamNumber is the 1-based index of the player's team record, or 0, and rosterIndex the player's index in it.
	teamNumber  int
	rosterIndex int
}

// trfRound is one round of a player record.
type trfRound struct {
	// opponent is 0 if the player was not paired.
	opponent int
	// colour is "w", "b" or "-", and resultCode is in lower case. Both may be empty.
	colour     string
	resultCode string
	// halfPointsBefore is twice the player's score before this round.
	halfPointsBefore int
}

// trfGame is an entry with the values by which games are ordered.
type trfGame struct {
	entry
	sortKey [3]int
	isTeam  bool
}

// trfFile is a parsed TRF16 file.
type trfFile struct {
	event           string
	players         []*trfPlayer
	playersByNumber map[int]*trfPlayer
	roundCount      int
}

// parseTRF reads every round of a TRF16 file.
func parseTRF(text string) ([]entry, error) {
	if !trfMarkerPattern.MatchString(text) {
		return nil, nil
	}
	file := trfFile{playersByNumber: map[int]*trfPlayer{}}
	var teamRecords [][]rune
	for index, line := range strings.Split(text, "\n") {
		switch recordType, value, _ := strings.Cut(line, " "); recordType {
		case trfEventRecord:
			file.event = pgn.SanitizeTagValue(value)
		case trfTeamRecord:
			teamRecords = append(teamRecords, []rune(line))
		case trfPlayerRecord:
			if err := file.addPlayer([]rune(strings.TrimRight(line, " \t")), formatLine(index+1)); err != nil {
				return nil, err
			}
		}
	}
	for index, record := range teamRecords {
		file.addTeam(record, index+1)
	}
	var entries []entry
	for roundIndex := range file.roundCount {
		roundEntries, err := file.listEntries(roundIndex)
		if err != nil {
			return nil, err
		}
		entries = append(entries, roundEntries...)
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("it is a TRF file with %d players and no rounds; export it after pairing", len(file.players))
	}
	return entries, nil
}

func (s trfSpan) extractFrom(record []rune) string {
	return pgn.SanitizeTagValue(string(record[min(s[0]-1, len(record)):min(s[1], len(record))]))
}

func (f *trfFile) addPlayer(record []rune, location string) error {
	number, err := strconv.Atoi(trfNumberSpan.extractFrom(record))
	if err != nil || number <= 0 || f.playersByNumber[number] != nil {
		return fmt.Errorf("%s: columns 5 to 8 of a TRF player record must hold a unique start number", location)
	}
	title := trfTitleSpan.extractFrom(record)
	player := &trfPlayer{
		Name:     trfNameSpan.extractFrom(record),
		Title:    cmp.Or(trfTitles[strings.ToLower(title)], title),
		Rating:   trfRatingSpan.extractFrom(record),
		FIDEID:   trfFIDEIDSpan.extractFrom(record),
		number:   number,
		location: location,
	}
	halfPoints := 0
	for block := range slices.Chunk(record[min(trfFirstRoundColumn-1, len(record)):], trfRoundWidth) {
		match := trfRoundPattern.FindStringSubmatch(fmt.Sprintf("%-*s", trfRoundWidth, strings.ToLower(string(block))))
		if match == nil {
			return fmt.Errorf("%s: %q in round %d is not a TRF opponent, colour and result, such as \"  12 w 1\"",
				location, string(block), len(player.rounds)+1)
		}
		opponent, _ := strconv.Atoi(strings.TrimSpace(match[1])) // blank means no opponent
		player.rounds = append(player.rounds, trfRound{
			opponent:         opponent,
			colour:           strings.TrimSpace(match[2]),
			resultCode:       strings.Trim(match[3], " *"),
			halfPointsBefore: halfPoints,
		})
		halfPoints += trfHalfPoints[match[3]]
	}
	if len(player.rounds) > maxTRFRounds {
		return fmt.Errorf("%s has %d rounds, and the limit is %d", location, len(player.rounds), maxTRFRounds)
	}
	f.players = append(f.players, player)
	f.playersByNumber[number] = player
	f.roundCount = max(f.roundCount, len(player.rounds))
	return nil
}

func (f *trfFile) addTeam(record []rune, teamNumber int) {
	teamName := trfTeamNameSpan.extractFrom(record)
	for rosterIndex, member := range strings.Fields(string(record[min(trfFirstMemberColumn-1, len(record)):])) {
		number, _ := strconv.Atoi(member) // no player has the number 0
		if player := f.playersByNumber[number]; player != nil {
			player.Team = teamName
			player.teamNumber = teamNumber
			player.rosterIndex = rosterIndex
		}
	}
}

func (p *trfPlayer) getRound(roundIndex int) trfRound {
	if roundIndex < len(p.rounds) {
		return p.rounds[roundIndex]
	}
	return trfRound{}
}

// listEntries returns the games of one round in table order, followed by its byes.
func (f *trfFile) listEntries(roundIndex int) ([]entry, error) {
	var games []trfGame
	var byes []entry
	for _, player := range f.players {
		own := player.getRound(roundIndex)
		e := entry{event: f.event, round: strconv.Itoa(roundIndex + 1), location: player.location}
		if own.opponent == 0 {
			if own.resultCode != "" {
				e.setPlayers(player.Player, Player{})
				byes = append(byes, e)
			}
			continue
		}
		opponent := f.playersByNumber[own.opponent]
		if opponent == nil || opponent == player || !player.agreesWith(opponent, roundIndex) {
			return nil, fmt.Errorf("%s: the record of opponent %d is missing or disagrees about round %s",
				player.location, own.opponent, e.round)
		}
		// Each game is added once: from White's record, or from the lower number's if a forfeit has no colours.
		if own.colour == "w" || (own.colour != "b" && player.number < opponent.number) {
			games = append(games, newTRFGame(e, player, opponent, roundIndex))
		}
	}
	return append(assignTRFTables(games), byes...), nil
}

// agreesWith reports whether both records name each other, with opposite colours or with none.
func (p *trfPlayer) agreesWith(opponent *trfPlayer, roundIndex int) bool {
	own, other := p.getRound(roundIndex), opponent.getRound(roundIndex)
	return other.opponent == p.number && (own.colour == "w") == (other.colour == "b") &&
		(own.colour == "b") == (other.colour == "w")
}

func newTRFGame(e entry, whitePlayer, blackPlayer *trfPlayer, roundIndex int) trfGame {
	whiteRound, blackRound := whitePlayer.getRound(roundIndex), blackPlayer.getRound(roundIndex)
	e.setPlayers(whitePlayer.Player, blackPlayer.Player)
	if e.White.Name == "" || e.Black.Name == "" {
		e.addWarningf("a player of the game against number %d has no name, so it is left out", blackPlayer.number)
	}
	e.setResult(whiteRound.resultCode + "-" + blackRound.resultCode)
	game := trfGame{entry: e, isTeam: whitePlayer.teamNumber > 0 && blackPlayer.teamNumber > 0}
	if game.isTeam {
		// Matches follow the order of the team records, and boards the roster of the earlier team.
		first := whitePlayer
		if blackPlayer.teamNumber < first.teamNumber {
			first = blackPlayer
		}
		game.sortKey = [3]int{first.teamNumber, first.rosterIndex}
		return game
	}
	// FIDE's order: the score of the higher-ranked player, the sum of both scores, and that player's start number.
	whiteScore, blackScore := whiteRound.halfPointsBefore, blackRound.halfPointsBefore
	higherRanked := whitePlayer
	if cmp.Or(cmp.Compare(blackScore, whiteScore), cmp.Compare(whitePlayer.number, blackPlayer.number)) > 0 {
		higherRanked = blackPlayer
	}
	game.sortKey = [3]int{-max(whiteScore, blackScore), -(whiteScore + blackScore), higherRanked.number}
	return game
}

// assignTRFTables sorts games and numbers their tables, which TRF does not record.
func assignTRFTables(games []trfGame) []entry {
	slices.SortStableFunc(games, func(a, b trfGame) int { return slices.Compare(a.sortKey[:], b.sortKey[:]) })
	isTeamRound := !slices.ContainsFunc(games, func(game trfGame) bool { return !game.isTeam })
	var entries []entry
	table := 0
	for index, game := range games {
		// Each match restarts at board 1, and prefixTablesWithMatch then adds the match number.
		if isTeamRound && index > 0 && game.getMatchKey() != games[index-1].getMatchKey() {
			table = 0
		}
		table++
		game.Table = strconv.Itoa(table)
		if index == 0 {
			game.warnings = append(game.warnings, "TRF has no table numbers, so they are inferred from the scores, "+
				"start numbers and teams; check them against the pairing list, or export the round as PGN")
		}
		entries = append(entries, game.entry)
	}
	return entries
}
