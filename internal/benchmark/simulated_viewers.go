package benchmark

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// deliveryTimeout is the time after the last move at which outstanding moves count as undelivered.
	deliveryTimeout = 10 * time.Second
	maxEventBytes   = 16 << 20
)

// simulatedViewers are clients of the event stream of the page that shows every board.
type simulatedViewers struct {
	latenciesByViewer [][]time.Duration
	group             sync.WaitGroup
	cancel            context.CancelFunc
}

// boardUpdate is the part of the page's board event that identifies a move.
type boardUpdate struct {
	ID  string `json:"id"`
	Ply int    `json:"ply"`
}

// connectViewers returns once every board is on the page and every viewer has opened the event stream.
func connectViewers(
	ctx context.Context, pageURL string, boards *simulatedBoards, load BroadcastLoad,
) (*simulatedViewers, error) {
	if err := waitForBoards(ctx, pageURL, boards); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	viewers := &simulatedViewers{latenciesByViewer: make([][]time.Duration, load.ViewerCount), cancel: cancel}
	for i := range load.ViewerCount {
		stream, err := openEventStream(ctx, pageURL)
		if err != nil {
			cancel()
			viewers.group.Wait()
			return nil, err
		}
		viewers.group.Go(func() {
			defer func() { _ = stream.Close() }()
			viewers.latenciesByViewer[i] = recordLatencies(stream, boards, load.BoardCount*load.PliesPerBoard)
		})
	}
	return viewers, nil
}

// stopAndCollectLatencies waits up to deliveryTimeout, and returns the latency of each move to each viewer.
func (v *simulatedViewers) stopAndCollectLatencies() []time.Duration {
	defer v.cancel()
	timer := time.AfterFunc(deliveryTimeout, v.cancel)
	defer timer.Stop()
	v.group.Wait()
	return slices.Concat(v.latenciesByViewer...)
}

func openEventStream(ctx context.Context, pageURL string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, pageURL+"events", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the page rejected a viewer: %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// readBoardUpdates iterates over the boards in an event stream, whether an event has one board or a list of them.
func readBoardUpdates(stream io.Reader) iter.Seq[boardUpdate] {
	return func(yield func(boardUpdate) bool) {
		scanner := bufio.NewScanner(stream)
		scanner.Buffer(nil, maxEventBytes)
		for scanner.Scan() {
			var event struct {
				boardUpdate
				Boards []boardUpdate `json:"boards"`
			}
			data, isData := bytes.CutPrefix(scanner.Bytes(), []byte("data: "))
			if !isData || json.Unmarshal(data, &event) != nil {
				continue
			}
			for _, update := range append(event.Boards, event.boardUpdate) {
				if !yield(update) {
					return
				}
			}
		}
	}
}

// waitForBoards returns once the page shows every board at its start ply.
func waitForBoards(ctx context.Context, pageURL string, boards *simulatedBoards) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	stream, err := openEventStream(ctx, pageURL)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	ready := map[string]bool{}
	for update := range readBoardUpdates(stream) {
		if board := boards.byID[update.ID]; board != nil && update.Ply == board.startPly {
			ready[update.ID] = true
		}
		if len(ready) == len(boards.boards) {
			return nil
		}
	}
	return fmt.Errorf("only %d of %d boards reached the page; check the broker and its connection limit",
		len(ready), len(boards.boards))
}

// recordLatencies reads stream until moveCount moves have arrived or it ends. A move counts only if its own position is
// sent, and not if a later position supersedes it.
func recordLatencies(stream io.Reader, boards *simulatedBoards, moveCount int) []time.Duration {
	var latencies []time.Duration
	lastPly := map[*simulatedBoard]int{}
	for update := range readBoardUpdates(stream) {
		board := boards.byID[update.ID]
		if board == nil || update.Ply <= max(board.startPly, lastPly[board]) {
			continue
		}
		lastPly[board] = update.Ply
		publishTime := board.publishTimes[update.Ply-board.startPly-1].Load()
		latencies = append(latencies, time.Since(*publishTime))
		if len(latencies) == moveCount {
			break
		}
	}
	return latencies
}
