package daemon

import (
	"log/slog"
	"time"

	"boardwatch/daemon/metrics"
	"boardwatch/mqtt/message"
	"boardwatch/web"
)

// startSite serves the page, /healthz and /metrics. It returns a nil Site if the page is turned off.
func (boards boardList) startSite(config Config, log *slog.Logger) (*web.Site, error) {
	if config.Listen == ListenOff {
		// The delay is still stored, in case the daemon is restarted with its page on.
		boards.restoreSpectatorDelay(config.StateDir, func(time.Duration) {}, log)
		return nil, nil
	}
	var boardIDs []string
	var boardMetrics []*metrics.Board
	for _, b := range boards {
		b.metrics = metrics.NewBoard(b.config.Board, b.config.Camera.StallTimeout())
		b.outputs.addListener(b.metrics.RecordMessage)
		boardIDs = append(boardIDs, b.config.Board)
		boardMetrics = append(boardMetrics, b.metrics)
	}
	site, err := web.Serve(web.Options{
		Listen:      config.Listen,
		Config:      config.Web,
		StateDir:    config.StateDir,
		Boards:      boardIDs,
		Controller:  boards,
		GetLiveness: boards.getLiveness,
		Metrics:     metrics.NewHandler(boardMetrics...),
		Log:         log,
	})
	if err != nil {
		return nil, err
	}
	// The stored delay must be in force before the site gets any message.
	boards.restoreSpectatorDelay(config.StateDir, site.SetMinimumDelay, log)
	for _, b := range boards {
		b.outputs.addListener(func(m message.Message) { site.Publish(b.config.Board, m) })
		site.Publish(b.config.Board, message.Online)
	}
	if config.OnServing != nil {
		config.OnServing(site.URL())
	}
	return site, nil
}

func (boards boardList) restoreSpectatorDelay(stateDir string, apply func(time.Duration), log *slog.Logger) {
	delay := loadSpectatorDelay(stateDir, apply, log)
	for _, b := range boards {
		b.spectatorDelay = delay
	}
}

// getLiveness does not use the board's loop, so it also works while that is blocked.
func (boards boardList) getLiveness(id string) web.Liveness {
	b, err := boards.findBoard(id)
	if err != nil {
		return web.Liveness{}
	}
	liveness := b.metrics.GetLiveness()
	return web.Liveness{
		Source:   b.config.describeSource(),
		FrameAge: liveness.FrameAge,
		LoopAge:  liveness.LoopAge,
		Problem:  liveness.Problem,
	}
}
