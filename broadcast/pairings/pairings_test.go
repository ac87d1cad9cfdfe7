package pairings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func summarizePlayer(player Player) string {
	summary := strings.Join([]string{player.Title, player.Name, player.Rating, player.FIDEID}, " ")
	if player.Team != "" {
		summary += " <" + player.Team + ">"
	}
	return summary
}

// summarizeRound joins the non-empty fields of round, with "|" before each pairing and bye. It omits the warnings.
func summarizeRound(round Round) string {
	words := []string{round.Event, round.Number}
	for _, p := range round.Pairings {
		words = append(words, "|", p.Table, p.BoardID, summarizePlayer(p.White), "v", summarizePlayer(p.Black), p.Result)
		if p.Forfeit {
			words = append(words, "forfeit")
		}
	}
	for _, player := range round.Byes {
		words = append(words, "| bye", player.Name)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func joinLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

func writeTempFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "pairings")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// formatTRFPlayer returns a player record. Each of rounds has the form "  12 w 1".
func formatTRFPlayer(number int, title, name string, rounds ...string) string {
	return fmt.Sprintf("001 %4d m%3s %-33s %4d SUI %11d 1990/01/01  0.0 %4d  %s",
		number, title, name, 2000-number, 0, number, strings.Join(rounds, "  "))
}

func formatTeamGame(round string, board int, white, whiteTeam, black, blackTeam string) string {
	return fmt.Sprintf("[Round %q]\n[Board \"%d\"]\n[White %q]\n[WhiteTeam %q]\n[Black %q]\n[BlackTeam %q]\n\n*\n",
		round, board, white, whiteTeam, black, blackTeam)
}

func formatVegaLine(name, colour, opponent string, table int) string {
	return fmt.Sprintf("%-22splays with %s VS         %-23sin board %4d", name, colour, opponent, table)
}

const twoRoundCSV = "Round,Board,White,Black\n1,1,A,B\n,2,C,D\n2,1,D,A\n2,2,B,C\n"

var twoRoundTRF = joinLines(
	"012 Club open",
	"062 5",
	formatTRFPlayer(1, "g", "Ä", "   3 w 0", "   2 w  "),
	formatTRFPlayer(2, "WIM", "B", "   4 - -", "   1 b  "),
	formatTRFPlayer(3, "", "C", "   1 b 1", "   5 b ="),
	formatTRFPlayer(4, "", "D", "   2 - +", "0000 - H"),
	formatTRFPlayer(5, "", "E", "0000 - U", "   3 w ="),
)

var formatCases = []struct {
	name     string
	round    string
	text     string
	expected string
	// warnings has a substring of each expected warning.
	warnings []string
}{
	{
		name:     "spreadsheet",
		text:     "\n,,\nTABLE , white,Black\n1,\"Player, A\", \"Player, B\"\n,,\n02,C,D\n3.0,E,\n",
		expected: "| 1 Player, A v Player, B | 2 C v D | bye E",
	},
	{
		name:     "spaces after commas",
		text:     "Table, White, Black, Club\n1, Anna, Ben, Alpha\n2,Carl, Dora\n",
		expected: "| 1 Anna v Ben | 2 Carl v Dora",
	},
	{
		name: "chess-results",
		text: joinLines(
			"Club open;;",
			"Round 3 on 2027/01/02 at 19:00",
			"Bo.;No.;;Name;Rtg;Pts.;Result;Pts.;;Name;Rtg;No.",
			"1;7;FM;Player, A;2301;2;½ - ½;2;WIM;Player, B;2200;2",
			"2;3;;Player, C;0;1½;;1;;Player, D ;1500;4",
			"3;5;;Player, E;1400;1;+ - -;1;;Player, F;1300;6",
			"4;8;;Player, G;1200;0;1;;;bye;;",
			"5;9;;Player, H;0;0;0;;;not paired;;",
			"",
			"Chess-Results"),
		expected: "3 | 1 FM Player, A 2301 v WIM Player, B 2200 1/2-1/2 | 2 Player, C v Player, D 1500 " +
			"| 3 Player, E 1400 v Player, F 1300 1-0 forfeit | bye Player, G | bye Player, H",
	},
	{
		name: "chess-results in Czech",
		text: joinLines(
			"4. Kolo Datum kola 2027/02/03",
			"Šach.,Čís.,,Bílý,ELO,Body,Výsledek,Body,,Černý,ELO,Čís.",
			"11,2,,A,1700,2,0 - 1,2,,B,1600,3",
			"12,9,,C,1500,½,0,,,nenasazen,,"),
		expected: "4 | 11 A 1700 v B 1600 0-1 | bye C",
	},
	{
		name: "chess-results in a language with no known words",
		text: joinLines(
			"Laud,Jrk,,White,Punkte,Tulemus,Punkte,,Black,Jrk",
			"1,2,,A,2,1 - 0,2,,B,3",
			"2,9,,C,0,1,,,vaba voor,"),
		expected: "| 1 A v B 1-0 | bye C",
	},
	{
		name:     "a player without details is not a bye",
		text:     "White,Elo,Club,Result,Black,Elo,Club\nA,1900,Alpha,,Guest,,\n",
		expected: "| 1 A 1900 v Guest",
	},
	{
		name:  "Swiss-Manager in German, all rounds",
		round: "2",
		text: joinLines(
			"1. Runde am 02.01.2027",
			"Br.\tNr.\tWeiß\tElo\tErgebnis\tSchwarz\tElo\tNr.",
			"1\t1\tA\t1900\tnot understood\tB\t1800\t2",
			"2. Runde am 09.01.2027",
			"Br.\tNr.\tWeiß\tElo\tErgebnis\tSchwarz\tElo\tNr.",
			"1\t2\tB\t1800\t\tC\t1.700\t3",
			"2\t1\tA\t1900\t1\tspielfrei\t\t"),
		expected: "2 | 1 B 1800 v C 1700 | bye A",
	},
	{
		name: "SwissSys",
		text: joinLines(
			"Pairings for Round 2. Open",
			"Bd,#,Res,White,#,Res,Black",
			"101,1,0,GM Player A (2510 1.0),4,1,Player B (unr. 1.0)",
			",5,1,Player C (1200 0.0),,,BYE"),
		expected: "2 | 101 GM Player A 2510 v Player B 0-1 | bye Player C",
	},
	{
		name: "Vega table",
		text: joinLines(
			"Bo.;Fed;White Player;Pts;N;Result;N;Pts;Black Player;Fed",
			"1;ITA;A;(1);1;...;2;(1);B;ITA",
			"2;ITA;C;(0);3;;0;;( bye );"),
		expected: "| 1 A v B | bye C",
	},
	{
		name: "Vega list",
		text: joinLines(
			"Club open: Pairing of round 5 sorted by name", "", "=======",
			formatVegaLine("A", "black", "D", 10),
			formatVegaLine("B", "white", "C", 9),
			formatVegaLine("C", "black", "B", 9),
			formatVegaLine("D", "white", "A", 10),
			formatVegaLine("E", "white", "( bye )", 11),
			"F withdrew"),
		expected: "Club open 5 | 9 B v C | 10 D v A | bye E",
		warnings: []string{`line 9: "F withdrew" is not a game`},
	},
	{
		name:     "Sevilla",
		text:     "Ronde 5\nNr;Wit;;Zwart;Uitslag\n1;A;-;B;1-0\n2;C;-;D;\n;E;;Oneven;\n",
		expected: "5 | 1 A v B 1-0 | 2 C v D | bye E",
	},
	{
		name:     "sides in the headings",
		text:     "Black_Name,Black FIDE ID,Black Title,Name (White),W Elo,Board ID\nB,\"1,503,014\",im,A,1850.0,window\n",
		expected: "| 1 window A 1850 v IM B 1503014",
	},
	{
		name:     "Black first with a result",
		text:     "Black,White,Result\nB,A,1-0\n",
		expected: "| 1 A v B 1-0",
		warnings: []string{"White's score first"},
	},
	{
		name:     "first and last names",
		text:     "Table,White first name,White last name,Black first name,Black last name\n1,A,Player,B,Player\n",
		expected: "| 1 Player, A v Player, B",
	},
	{
		name:     "table and board",
		text:     "Table,Board,White,Black\n1,window,A,B\n1,door,C,D\n",
		expected: "| 1 window A v B | 1 door C v D",
	},
	{
		name:     "start numbers only",
		text:     "No,White,No,Black\n7,A,2,B\n3,C,9,D\n2,B,7,A\n",
		expected: "| 1 A v B | 2 C v D | 1 B v A",
	},
	{
		name:     "players named like headings",
		text:     "Table,White,Black\n1,Black,White\n2,Player 1,Player 2\n3,\"Bye, A\",B\n",
		expected: "| 1 Black v White | 2 Player 1 v Player 2 | 3 Bye, A v B",
	},
	{name: "round column", round: "Round 1", text: twoRoundCSV, expected: "1 | 1 A v B | 2 C v D"},
	{
		name: "cells that are not understood",
		text: joinLines(
			"Table;White;White Elo;White Title;White FIDE ID;Black;Result",
			"1;A;19OO;Dr;1.5E+06;B;Jan-00",
			"2;C;1850 F;;;17;"),
		expected: "| 1 A v B | bye C",
		warnings: []string{
			`line 2: "Dr" is not a FIDE title`, `line 2: "19OO" is not a rating`, `line 2: "1.5E+06" is not a FIDE id`,
			`line 2: "Jan-00" is not a result`, `line 3: "17" is not a name`,
		},
	},
	{
		name:     "0:0 as a placeholder",
		text:     "White,Black,Result\nA,B,0:0\nC,D,0:0\n",
		expected: "| 1 A v B | 2 C v D",
		warnings: []string{"every result is 0-0"},
	},
	{
		name: "team matches",
		text: joinLines(
			"Round 6 on 2027/03/04",
			"Bo.,4,North,Rtg,-,1,South,Rtg,2 : 0",
			"1.1,IM,A,2400,-,,B,2100,1 - 0",
			"1.2,,C,2000,-,FM,D,2300,1 - 0",
			"Bo.,2,East,Rtg,-,3,West,Rtg,0 : 0",
			"2.9,,E,0,-,,F,0,",
			"2.1,,G,0,-,,H,0,"),
		expected: "6 | 1.1 IM A 2400 <North> v B 2100 <South> 1-0 | 1.2 FM D 2300 <South> v C 2000 <North> 0-1 " +
			"| 2.9 E <East> v F <West> | 2.10 H <West> v G <East>",
		warnings: []string{"White on the odd boards"},
	},
	{
		name:     "team columns",
		text:     "Board,White,White Team,Black,Black Team\n1,A,N,B,S\n2,C,S,D,N\n1,E,E,F,W\n",
		expected: "| 1.1 A <N> v B <S> | 1.2 C <S> v D <N> | 2.1 E <E> v F <W>",
	},
	{
		name: "PGN",
		text: strings.Join([]string{
			`[Event "Club open"]`, `[Round "3.2"]`, `[White "Player "A""]`, `[Black "B"]`, `[WhiteElo "1900"]`,
			`[BlackElo "-"]`, `[WhiteFideId "0"]`, `[BlackTitle "CM"]`, "", "*", "",
			`[Event "Club open"]`, `[Round "3"]`, `[Board "1"]`, `[White "C"]`, `[Black "D"]`, `[Result "0-1"]`,
			`[Event "Club open"]`, `[Round "3.3"]`, `[White "E"]`, `[Black "?"]`,
		}, "\r"),
		expected: `Club open 3 | 2 Player "A" 1900 v CM B | 1 C v D 0-1 | bye E`,
	},
	{
		name:     "PGN of one team match",
		text:     formatTeamGame("2.1", 1, "A", "N", "B", "S") + formatTeamGame("2.2", 2, "C", "S", "D", "N"),
		expected: "2 | 1 A <N> v B <S> | 2 C <S> v D <N>",
	},
	{
		name: "PGN with match numbers",
		text: formatTeamGame("2.4", 1, "A", "N", "B", "S") + formatTeamGame("2.4", 2, "C", "S", "D", "N") +
			formatTeamGame("2.7", 1, "E", "E", "F", "W"),
		expected: "2 | 4.1 A <N> v B <S> | 4.2 C <S> v D <N> | 7.1 E <E> v F <W>",
	},
	{
		name:     "TRF, first round",
		round:    "1",
		text:     twoRoundTRF,
		expected: "Club open 1 | 1 GM Ä 1999 v C 1997 0-1 | 2 WIM B 1998 v D 1996 0-1 forfeit | bye E",
		warnings: []string{"TRF has no table numbers"},
	},
	{
		name:     "TRF orders tables by score",
		round:    "2",
		text:     twoRoundTRF,
		expected: "Club open 2 | 1 E 1995 v C 1997 1/2-1/2 | 2 GM Ä 1999 v WIM B 1998 | bye D",
		warnings: []string{"TRF has no table numbers"},
	},
	{
		name: "TRF with teams",
		text: joinLines(
			formatTRFPlayer(1, "", "A", "   3 b"), formatTRFPlayer(2, "", "B", "   4 w"),
			formatTRFPlayer(3, "", "C", "   1 w"), formatTRFPlayer(4, "", "D", "   2 b"),
			formatTRFPlayer(5, "", "E", "   6 w"), formatTRFPlayer(6, "", "F", "   5 b"),
			fmt.Sprintf("013 %-32s   2    1", "N"), fmt.Sprintf("013 %-32s   4    3", "S"),
			fmt.Sprintf("013 %-32s   5", "E"), fmt.Sprintf("013 %-32s   6", "W")),
		expected: "1 | 1.1 B 1998 <N> v D 1996 <S> | 1.2 C 1997 <S> v A 1999 <N> | 2.1 E 1995 <E> v F 1994 <W>",
		warnings: []string{"TRF has no table numbers"},
	},
}

func TestParse_Formats(t *testing.T) {
	for _, testCase := range formatCases {
		t.Run(testCase.name, func(t *testing.T) {
			round, err := Parse(testCase.text, testCase.round)
			require.NoError(t, err)
			assert.Equal(t, testCase.expected, summarizeRound(round))
			require.Len(t, round.Warnings, len(testCase.warnings))
			for index, expected := range testCase.warnings {
				assert.Contains(t, round.Warnings[index], expected)
			}
		})
	}
}

func TestParse_Results(t *testing.T) {
	for expected, spellings := range map[string][]string{
		"":            {"", "*", "-", "...", "vs", "Postponed"},
		"1-0":         {"1-0", "1 : 0", "1–0", "1,0-0,0", "White wins"},
		"0-1":         {"0-1", "0.0-1.0"},
		"1/2-1/2":     {"½-½", "1/2-1/2", "0,5:0,5", ".5-.5", "0.5", "½", "1/2", "=", "Draw"},
		"0-0":         {"0 - 0"},
		"1/2-0":       {"½ - 0", "0.5-0"},
		"0-1/2":       {"0-½"},
		"1-0 forfeit": {"+ - -", "+:-", "+/-", "1F-0F", "1-0 FF", "X-F"},
		"0-1 forfeit": {"- - +", "0-1 (forfeit)"},
		"0-0 forfeit": {"- - -", "0F-0F"},
	} {
		for _, spelling := range spellings {
			round, err := Parse("White;Black;Result\nA;B;"+spelling, "")
			require.NoError(t, err, spelling)
			assert.Equal(t, strings.TrimSpace("| 1 A v B "+expected), summarizeRound(round), spelling)
			assert.Empty(t, round.Warnings, spelling)
		}
	}
}

func TestParse_WarnsOfUnknownResults(t *testing.T) {
	for _, spelling := range []string{"1", "0", "1-1", "2-0", "1-", "Jan-00", "01-Jan", "1/1/2000", "36526", "01:00"} {
		round, err := Parse("White,Black,Result\nA,B,"+spelling, "")
		require.NoError(t, err, spelling)
		assert.Empty(t, round.Pairings[0].Result, spelling)
		require.Len(t, round.Warnings, 1, spelling)
		assert.Contains(t, round.Warnings[0], fmt.Sprintf("line 2: %q is not a result", spelling))
	}
}

func TestParse_RejectsInvalidOrAmbiguousInput(t *testing.T) {
	for _, testCase := range []struct{ round, text, expected string }{
		{text: "", expected: "it is empty"},
		{text: "1,A,B\n", expected: "columns headed White and Black"},
		{text: "Table,Player 1,Player 2\n1,A,B\n", expected: "columns headed White and Black"},
		{text: "Runde;Brett;NrW;NrS;Erg\n1;1;1;4;0:0\n", expected: "has start numbers and no names; export the round as PGN"},
		{text: "Table,White,Black\n", expected: "no game with two players"},
		{text: "Table,White,Black\n1,A,bye\n", expected: "no game with two players"},
		{text: twoRoundCSV, expected: "several rounds (1, 2); choose one with --round"},
		{round: "3", text: twoRoundCSV, expected: "has round 1, 2, but not round 3"},
		{round: "3", text: "Round 2\nWhite,Black\nA,B\n", expected: "has round 2, but not round 3"},
		{text: "Table,White,Black\n1,A,B\n\n1,C,D\n", expected: "line 2 and line 4 both have table 1"},
		{text: "Table,White,Black\n1,A,B\n,C,D\n", expected: "line 3: C – D has no table"},
		{text: "Table,White,Black\n1,Player, A,Player, B\n", expected: "line 2 has more cells than the header"},
		{text: "Table,White,Black,Result\n1,Player, A,Second,\n", expected: `line 2 has "Second" where a result`},
		{text: "Table,White,Black,Result\n1,Last, First,Other Name\n", expected: `"Other Name" where a result`},
		{text: "Table,White,Elo,Black,Elo,Result\n1,Last,First,1850,Other,1790\n", expected: `"First" where a number`},
		{text: "Table,White,Black,Notes\n1,Last, First,Other\n", expected: `"Last, First" is split across two columns`},
		{text: "Table,White,Black\n1,\"A,B\n2,C,D\n", expected: "line 2: a name continues on the next line"},
		{text: "[White \"A\"]\n[Black \"B]\n", expected: "line 2 is not one whole tag"},
		{text: "\x00", expected: "save it as CSV UTF-8"},
		{text: "White,Black\n" + strings.Repeat("A,B\n", maxRoundPairings+1), expected: "the limit is 5000"},
		{text: strings.Repeat("A,B\n", maxLines+1), expected: "over the limit of 200000 lines"},
		{text: twoRoundTRF, expected: "several rounds (1, 2)"},
		{text: formatTRFPlayer(1, "", "A"), expected: "1 players and no rounds"},
		{text: formatTRFPlayer(1, "", "A", "   2 w 1"), expected: "opponent 2 is missing or disagrees"},
		{text: formatTRFPlayer(1, "", "A", "  2 w 1"), expected: "is not a TRF opponent, colour and result"},
		{
			text:     joinLines(formatTRFPlayer(1, "", "A", "   2 w"), formatTRFPlayer(2, "", "B", "   1 w")),
			expected: "disagrees about round 1",
		},
		{
			text:     joinLines(formatVegaLine("A", "white", "B", 1), formatVegaLine("B", "white", "A", 1)),
			expected: "line 1 and line 2 disagree about board 1",
		},
	} {
		_, err := Parse(testCase.text, testCase.round)
		assert.ErrorContains(t, err, testCase.expected, "%.80s", testCase.text)
	}
}

func TestLoad_Encodings(t *testing.T) {
	writeEncoded := func(textEncoding encoding.Encoding) string {
		data, err := textEncoding.NewEncoder().Bytes([]byte("White\tBlack\r\nPlayer É\tPlayer Ø\r\n"))
		require.NoError(t, err)
		return writeTempFile(t, data)
	}
	for encodingName, textEncoding := range map[string]encoding.Encoding{
		"":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"utf-8":  unicode.UTF8BOM,
		"cp1252": charmap.Windows1252,
		"cp1250": unicode.UTF8BOM, // a byte order mark takes precedence
	} {
		round, err := Load(writeEncoded(textEncoding), encodingName, "")
		require.NoError(t, err)
		assert.Equal(t, "| 1 Player É v Player Ø", summarizeRound(round))
	}
	_, err := Load(writeEncoded(charmap.Windows1252), "", "")
	assert.ErrorContains(t, err, "--pairings-encoding windows-1252")
}

func TestLoad_RejectsOversizedFile(t *testing.T) {
	_, err := Load(writeTempFile(t, make([]byte, maxFileBytes+1)), "", "")
	assert.ErrorContains(t, err, "over the limit")
}

func FuzzParse(f *testing.F) {
	for _, testCase := range formatCases {
		f.Add(testCase.text, testCase.round)
	}
	f.Fuzz(func(t *testing.T, text, requestedRound string) {
		round, err := Parse(text, requestedRound)
		if err != nil {
			return
		}
		require.NotEmpty(t, round.Pairings)
		playersByTable := map[[2]string]string{}
		for _, p := range round.Pairings {
			assert.NotEmpty(t, p.Table+p.BoardID)
			assert.NotContains(t, []string{p.White.Name, p.Black.Name}, "")
			assert.Contains(t, append(validResults, ""), p.Result)
			assert.NotRegexp(t, `\p{Cc}`, summarizePlayer(p.White)+summarizePlayer(p.Black)+p.Table+round.Event+round.Number)
			key := [2]string{p.Table, p.BoardID}
			if players, exists := playersByTable[key]; exists {
				assert.Equal(t, players, p.FormatPlayers())
			}
			playersByTable[key] = p.FormatPlayers()
		}
	})
}
