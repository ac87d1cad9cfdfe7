package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// Level is the severity of a finding.
type Level string

// The levels. Warning means that the daemon will work less well, or that something could not be checked.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failed  Level = "failed"
)

// levelLabels are the levels as the text report prints them.
var levelLabels = map[Level]string{OK: "ok", Warning: "WARNING", Failed: "FAILED"}

// Finding is one result of a check. NextStep is set if and only if Level is not OK.
type Finding struct {
	Check    string `json:"check"`
	Board    string `json:"board,omitempty"`
	Level    Level  `json:"level"`
	Message  string `json:"message"`
	NextStep string `json:"next_step,omitempty"`
}

// checkName is a value of Finding.Check. Users' scripts depend on these values.
type checkName string

const (
	configurationCheck checkName = "configuration"
	runtimeCheck       checkName = "runtime"
	providerCheck      checkName = "provider"
	pageCheck          checkName = "page"
	diskCheck          checkName = "disk"
	clockCheck         checkName = "clock"
	daemonCheck        checkName = "daemon"
	brokerCheck        checkName = "broker"
	gpioCheck          checkName = "gpio"
	cameraCheck        checkName = "camera"
	modeCheck          checkName = "mode"
	rateCheck          checkName = "rate"
	boardCheck         checkName = "board"
	marginCheck        checkName = "margin"
	focusCheck         checkName = "focus"
	exposureCheck      checkName = "exposure"
	glareCheck         checkName = "glare"
	sizeCheck          checkName = "size"
	heightCheck        checkName = "height"
	positionCheck      checkName = "position"
)

// newFinding returns a finding of level OK with a formatted message.
func (c checkName) newFinding(format string, values ...any) Finding {
	return Finding{Check: string(c), Level: OK, Message: fmt.Sprintf(format, values...)}
}

// withLevel returns f with level and nextStep, or f unchanged if level is OK.
func (f Finding) withLevel(level Level, nextStep string) Finding {
	if level != OK {
		f.Level = level
		f.NextStep = nextStep
	}
	return f
}

// parseProblem splits one of the daemon's messages into a cause and a next step: at the first "; " or ". " outside
// parentheses, or else at the last ": ".
func (c checkName) parseProblem(level Level, message string) Finding {
	const separatorLength = len("; ")
	depth := 0
	for i, character := range message {
		switch {
		case character == '(':
			depth++
		case character == ')':
			depth--
		case depth == 0 && (strings.HasPrefix(message[i:], "; ") || strings.HasPrefix(message[i:], ". ")):
			return c.newFinding("%s", message[:i]).withLevel(level, message[i+separatorLength:])
		}
	}
	if i := strings.LastIndex(message, ": "); i >= 0 {
		return c.newFinding("%s", message[:i]).withLevel(level, message[i+separatorLength:])
	}
	return c.newFinding("%s", message).withLevel(level, "correct this problem, and run doctor again")
}

// gradeValue returns the level of a measurement for which higher is worse. Negate all three arguments for one for
// which lower is worse.
func gradeValue(value, warningThreshold, failureThreshold float64) Level {
	switch {
	case value >= failureThreshold:
		return Failed
	case value >= warningThreshold:
		return Warning
	}
	return OK
}

// Report lists the machine's findings, followed by each board's.
type Report struct {
	// OK is true if no finding has the level Failed.
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

func newReport(findings []Finding) Report {
	report := Report{Findings: findings}
	report.OK = report.CountFindings(Failed) == 0
	return report
}

// NewConfigErrorReport returns a report with a failed configuration finding for each line of err.
func NewConfigErrorReport(err error) Report {
	var findings []Finding
	for line := range strings.Lines(err.Error()) {
		findings = append(findings, configurationCheck.newFinding("%s", strings.TrimSpace(line)).
			withLevel(Failed, "correct the configuration, and run doctor again for the other checks"))
	}
	return newReport(findings)
}

// HasConfigError reports whether the configuration check failed.
func (r Report) HasConfigError() bool {
	return slices.ContainsFunc(r.Findings, func(finding Finding) bool {
		return finding.Level == Failed && finding.Check == string(configurationCheck)
	})
}

// CountFindings returns the number of findings that have level.
func (r Report) CountFindings(level Level) int {
	count := 0
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// String formats the report as a table with a heading for each board, followed by the totals.
func (r Report) String() string {
	const rowFormat = "%-8s %-14s %s\n"
	var text strings.Builder
	boardID := ""
	for _, finding := range r.Findings {
		if finding.Board != boardID {
			boardID = finding.Board
			fmt.Fprintf(&text, "\nBoard %s\n", boardID)
		}
		fmt.Fprintf(&text, rowFormat, levelLabels[finding.Level], finding.Check, finding.Message)
		if finding.NextStep != "" {
			fmt.Fprintf(&text, rowFormat, "", "", "→ "+finding.NextStep)
		}
	}
	fmt.Fprintf(&text, "\n%d ok, %d with a warning, %d failed\n",
		r.CountFindings(OK), r.CountFindings(Warning), r.CountFindings(Failed))
	return text.String()
}
