// Package uci runs a chess engine as a child process, through the Universal Chess Interface.
package uci

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The range of Search.Strength.
const (
	MinStrength = 1
	MaxStrength = 8
)

const (
	moveTime = time.Second
	// defaultTimeout allows for an engine that loads a large network at low priority.
	defaultTimeout = 30 * time.Second
)

// depthByStrength limits the search at each strength below MaxStrength.
var depthByStrength = map[int]int{1: 1, 2: 2, 3: 3, 4: 5, 5: 7, 6: 10, 7: 14}

// Config is one engine's table in the configuration file.
type Config struct {
	// Command is the program and its arguments. No shell is involved.
	Command []string `toml:"command"`
	// Options are UCI options. They override those that set the strength.
	Options map[string]any `toml:"options"`
	// Timeout limits one FindMove call, including the engine's start. Zero selects 30 s.
	Timeout time.Duration `toml:"-"`
}

// Search is a position to search, as a start position and the moves since, in UCI notation.
type Search struct {
	StartFEN string
	Moves    []string
}

// Engine plays at one strength. It starts its process on demand, and is safe for concurrent use.
type Engine struct {
	config   Config
	strength int

	mutex sync.Mutex
	// process is nil while the engine is not running.
	process *process
}

// NewEngine returns an engine that is not running yet. strength is from MinStrength to MaxStrength.
func NewEngine(config Config, strength int) *Engine {
	return &Engine{config: config, strength: strength}
}

// FindMove returns the engine's move, which it does not check for legality. After any error, including the end of ctx,
// the process is killed, and the next call starts another.
func (e *Engine) FindMove(ctx context.Context, search Search) (string, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	timeout := cmp.Or(e.config.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the engine did not answer within %v", timeout))
	defer cancel()
	move, err := e.runSearch(ctx, search)
	if err != nil {
		e.killProcess()
	}
	return move, err
}

// Close waits for a running FindMove, and kills the process. The engine can be used again.
func (e *Engine) Close() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.killProcess()
}

func (e *Engine) killProcess() {
	if e.process != nil {
		e.process.kill()
		e.process = nil
	}
}

func (e *Engine) runSearch(ctx context.Context, search Search) (string, error) {
	if e.process == nil {
		if err := e.initialise(ctx); err != nil {
			return "", err
		}
	}
	position := "position fen " + search.StartFEN
	if len(search.Moves) > 0 {
		position += " moves " + strings.Join(search.Moves, " ")
	}
	limits := fmt.Sprint("go movetime ", moveTime.Milliseconds())
	if depth, isLimited := depthByStrength[e.strength]; isLimited {
		limits += fmt.Sprint(" depth ", depth)
	}
	arguments, err := e.process.sendAndWait(ctx, []string{position, limits}, "bestmove", nil)
	if err != nil {
		return "", err
	}
	move, _, _ := strings.Cut(arguments, " ")
	return move, nil
}

// initialise starts the process and sets its options.
func (e *Engine) initialise(ctx context.Context) (err error) {
	if e.process, err = startProcess(e.config.Command); err != nil {
		return err
	}
	ranges := map[string]spinRange{}
	collectRange := func(line string) {
		if name, limits, isSpin := parseSpinOption(line); isSpin {
			ranges[name] = limits
		}
	}
	if _, err := e.process.sendAndWait(ctx, []string{"uci"}, "uciok", collectRange); err != nil {
		return err
	}
	options := selectStrengthOptions(ranges, e.strength)
	maps.Copy(options, e.config.Options)
	var commands []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		commands = append(commands, fmt.Sprintf("setoption name %s value %v", name, options[name]))
	}
	_, err = e.process.sendAndWait(ctx, append(commands, "ucinewgame", "isready"), "readyok", nil)
	return err
}

// spinRange is the range of an integer option.
type spinRange struct{ min, max int }

func (r spinRange) interpolate(strength int) int {
	return r.min + (r.max-r.min)*(strength-MinStrength)/(MaxStrength-MinStrength)
}

// parseSpinOption parses a line such as "option name Skill Level type spin default 20 min 0 max 20".
func parseSpinOption(line string) (name string, limits spinRange, isSpin bool) {
	declaration, isOption := strings.CutPrefix(line, "option name ")
	name, attributes, isSpin := strings.Cut(declaration, " type spin ")
	if !isOption || !isSpin {
		return "", spinRange{}, false
	}
	values := map[string]int{}
	for pair := range slices.Chunk(strings.Fields(attributes), 2) {
		if value, err := strconv.Atoi(pair[len(pair)-1]); err == nil {
			values[pair[0]] = value
		}
	}
	return name, spinRange{min: values["min"], max: values["max"]}, true
}

// selectStrengthOptions uses Stockfish's Skill Level if the engine has it, and otherwise the standard UCI_Elo.
func selectStrengthOptions(ranges map[string]spinRange, strength int) map[string]any {
	if skill, found := ranges["Skill Level"]; found {
		return map[string]any{"Skill Level": skill.interpolate(strength)}
	}
	if elo, found := ranges["UCI_Elo"]; found && strength < MaxStrength {
		return map[string]any{"UCI_LimitStrength": true, "UCI_Elo": elo.interpolate(strength)}
	}
	return map[string]any{}
}
