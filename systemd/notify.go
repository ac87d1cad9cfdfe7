// Package systemd reports the daemon's state to systemd, and does nothing outside a service.
package systemd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

const (
	startupExtension         = time.Minute
	startupExtensionInterval = 10 * time.Second
	// With the usual two, a single check that found no progress would cause a restart.
	checksPerWatchdogTimeout = 4
)

// NotifyReady ends start-up, which also arms the watchdog, and sets the status line.
func NotifyReady(status string) { sendNotification(daemon.SdNotifyReady + "\n" + formatStatus(status)) }

// NotifyStatus sets the line that systemctl status shows.
func NotifyStatus(status string) { sendNotification(formatStatus(status)) }

// NotifyStopping reports the start of an orderly shutdown.
func NotifyStopping() { sendNotification(daemon.SdNotifyStopping) }

// ExtendStartup postpones the start-up timeout until ctx ends, for work of
// unknown length such as building a TensorRT engine. It blocks.
func ExtendStartup(ctx context.Context) {
	ticker := time.NewTicker(startupExtensionInterval)
	defer ticker.Stop()
	for {
		sendNotification(fmt.Sprintf("EXTEND_TIMEOUT_USEC=%d", startupExtension.Microseconds()))
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// RunWatchdog sends keep-alive notifications for as long as the counter that getProgress returns keeps changing.
// It blocks until ctx ends, or returns at once if the watchdog is disabled.
func RunWatchdog(ctx context.Context, getProgress func() uint64) {
	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil || timeout == 0 {
		return
	}
	ticker := time.NewTicker(timeout / checksPerWatchdogTimeout)
	defer ticker.Stop()
	lastProgress := getProgress()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if progress := getProgress(); progress != lastProgress {
			lastProgress = progress
			sendNotification(daemon.SdNotifyWatchdog)
		}
	}
}

// formatStatus replaces newlines, because systemd parses each line as a separate assignment.
func formatStatus(status string) string { return "STATUS=" + strings.ReplaceAll(status, "\n", " ") }

// sendNotification ignores errors: systemd's own timeouts handle a lost notification.
func sendNotification(state string) { _, _ = daemon.SdNotify(false, state) }
