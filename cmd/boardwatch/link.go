package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"boardwatch/daemon"
	"boardwatch/web"

	qr "github.com/piglig/go-qr"
)

// linkCommand is "boardwatch link", which prints the URLs of the pages.
type linkCommand struct {
	Config     string `placeholder:"FILE" help:"The daemon's configuration."`
	StateDir   string `placeholder:"DIR" help:"The daemon's state directory, which holds a generated token."`
	Listen     string `placeholder:"ADDR" help:"The daemon's address. Name a host to choose among several networks."`
	Spectators bool   `help:"Print only the spectators' link and its code, which are safe to put on a wall."`
}

// Help returns the text that follows the flags in --help.
func (linkCommand) Help() string {
	return "Give the settings that the daemon runs with. " +
		"Whoever has the operator's link can see the cameras and edit the games.\n\n" +
		"Example: boardwatch link --listen 0.0.0.0:8080"
}

// Run prints the links, and a QR code for the first if other devices can reach it.
func (l linkCommand) Run() error {
	config, err := l.loadConfig()
	if err != nil {
		return daemon.ConfigError{Err: err}
	}
	links, err := web.ListLinks(config.Listen, config.Web, config.StateDir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; start the daemon first, and run this as its user, with its --config and --state-dir", err)
	}
	if err != nil {
		return daemon.ConfigError{Err: err}
	}
	for _, link := range links {
		fmt.Println("Spectators:", link.SpectatorURL)
		if !l.Spectators {
			fmt.Println("Operator:  ", link.OperatorURL)
		}
	}
	switch {
	case links[0].IsLoopback:
		fmt.Println("\nOnly this machine can open the page. For phones, connect it to a network and give the daemon " +
			"and this command --listen 0.0.0.0:8080.")
		return nil
	case l.Spectators:
		return printQRCode("Scan to watch", links[0].SpectatorURL)
	default:
		return printQRCode("Scan to operate the boards", links[0].OperatorURL)
	}
}

// loadConfig returns the daemon's configuration with the flags applied.
func (l linkCommand) loadConfig() (daemon.Config, error) {
	var config daemon.Config
	if l.Config != "" {
		var err error
		if config, err = daemon.LoadConfig(l.Config); err != nil {
			return config, err
		}
	}
	config.Listen = cmp.Or(l.Listen, config.Listen)
	config.StateDir = cmp.Or(l.StateDir, config.StateDir)
	if config.Listen == daemon.ListenOff {
		return config, errors.New("the page is turned off; set listen to an address such as 0.0.0.0:8080")
	}
	err := errors.Join(config.Web.Validate(), config.ResolveStateDir())
	return config, err
}

func printQRCode(caption, url string) error {
	code, err := qr.EncodeText(url, qr.Low)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s:\n%s", caption, renderQRCode(code))
	return nil
}

// renderQRCode draws two rows of modules in each line of text, in black on white whatever the terminal's colours are.
func renderQRCode(code *qr.QrCode) string {
	const (
		quietZoneModules = 4
		ansiBlackOnWhite = "\x1b[38;5;16;48;5;231m"
		ansiReset        = "\x1b[0m"
	)
	// The key says whether the upper and the lower module are dark.
	blockCharacters := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var text strings.Builder
	for y := -quietZoneModules; y < code.Size()+quietZoneModules; y += 2 {
		text.WriteString(ansiBlackOnWhite)
		for x := -quietZoneModules; x < code.Size()+quietZoneModules; x++ {
			text.WriteString(blockCharacters[[2]bool{code.Module(x, y), code.Module(x, y+1)}])
		}
		text.WriteString(ansiReset + "\n")
	}
	return text.String()
}
