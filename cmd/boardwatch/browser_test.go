package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	browserTimeout      = time.Minute
	browserPollInterval = 50 * time.Millisecond
)

// browserTab is a page in Chromium. The test fails if a script throws, or violates the content security policy.
type browserTab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowserTab(t *testing.T, width, height int64) browserTab {
	// Chromium's sandbox does not start as root, which is the user in containers.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox)
	ctx, cancel := context.WithTimeout(context.Background(), 4*browserTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	tab := browserTab{t: t, ctx: ctx}
	tab.runActions(chromedp.EmulateViewport(width, height, chromedp.EmulateTouch))

	consoleErrors := new(outputBuffer)
	console := chromedp.Console(ctx)
	go func() {
		for entry, err := range console {
			isExpected := strings.Contains(entry.Text, "Failed to load resource") ||
				strings.Contains(entry.Text, "network error")
			isError := strings.Contains(entry.Text, "Error") ||
				entry.Type == chromedp.ConsoleException || entry.Type == chromedp.ConsoleError
			if err == nil && isError && !isExpected {
				_, _ = fmt.Fprintln(consoleErrors, entry.Text)
			}
		}
	}()
	t.Cleanup(func() { assert.Empty(t, consoleErrors.String(), "errors in the browser's console") })
	return tab
}

func (tab browserTab) runActions(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	require.NoError(tab.t, chromedp.Do(tab.ctx, actions...))
}

// evaluateScript formats a JavaScript expression and returns its awaited value.
func evaluateScript[T any](tab browserTab, format string, args ...any) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	require.NoError(tab.t, err)
	return value
}

// waitUntil polls a JavaScript expression until it is truthy. It ignores errors, so the page may navigate meanwhile.
func (tab browserTab) waitUntil(format string, args ...any) {
	tab.t.Helper()
	expression := fmt.Sprintf(format, args...)
	isTruthy := func() bool {
		value, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return value
	}
	if !assert.Eventually(tab.t, isTruthy, browserTimeout, browserPollInterval, expression) {
		tab.t.Fatal("page text:\n", evaluateScript[string](tab, "document.body.innerText"))
	}
}

// formatElementQuery returns an expression for the first visible, enabled element that matches and contains text.
func formatElementQuery(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(
		element => element.checkVisibility() && !element.disabled && element.textContent.includes(%q))`, selector, text)
}

func (tab browserTab) waitForElement(selector, text string) {
	tab.t.Helper()
	tab.waitUntil("%s", formatElementQuery(selector, text))
}

// scrollToElement scrolls an element into the viewport, and returns the viewport coordinates of its centre.
func (tab browserTab) scrollToElement(selector, text string) [2]float64 {
	tab.t.Helper()
	tab.waitForElement(selector, text)
	return evaluateScript[[2]float64](tab, `(element => {
		element.scrollIntoView({block: "center"})
		const box = element.getBoundingClientRect()
		return [box.x + box.width / 2, box.y + box.height / 2]
	})(%s)`, formatElementQuery(selector, text))
}

// clickElement sends mouse events, so it misses an element that another one covers.
func (tab browserTab) clickElement(selector, text string) {
	tab.t.Helper()
	center := tab.scrollToElement(selector, text)
	tab.runActions(chromedp.MouseClickXY(center[0], center[1]))
}

// dragWithTouch sends touch events, which scroll the page unless the page prevents that.
func (tab browserTab) dragWithTouch(from, to [2]float64) {
	tab.t.Helper()
	dispatchTouch := func(eventType input.DispatchTouchEventType, points ...*input.TouchPoint) {
		params := input.DispatchTouchEventParams{Type: eventType, TouchPoints: points}
		_, err := chromedp.Call(tab.ctx, input.DispatchTouchEvent, params)
		require.NoError(tab.t, err)
	}
	dispatchTouch(input.DispatchTouchEventTypeTouchStart, &input.TouchPoint{X: from[0], Y: from[1]})
	for _, fraction := range []float64{0.25, 0.5, 0.75, 1} {
		point := &input.TouchPoint{X: from[0] + fraction*(to[0]-from[0]), Y: from[1] + fraction*(to[1]-from[1])}
		dispatchTouch(input.DispatchTouchEventTypeTouchMove, point)
	}
	dispatchTouch(input.DispatchTouchEventTypeTouchEnd, []*input.TouchPoint{}...)
}

// clickSquares clicks squares of the diagram in the open dialog.
func (tab browserTab) clickSquares(squares ...string) {
	tab.t.Helper()
	for _, square := range squares {
		tab.clickElement("dialog .square-button[data-square="+square+"]", "")
	}
}

func (tab browserTab) typeText(selector, text string) {
	tab.t.Helper()
	tab.waitForElement(selector, "")
	tab.runActions(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// downloadPGN clicks an element, and returns the content of the PGN file that the browser saves.
func (tab browserTab) downloadPGN(selector, text string) string {
	tab.t.Helper()
	directory := tab.t.TempDir()
	_, err := chromedp.Call(tab.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: directory})
	require.NoError(tab.t, err)
	tab.clickElement(selector, text)
	var content []byte
	require.Eventually(tab.t, func() bool {
		if paths, _ := filepath.Glob(filepath.Join(directory, "*.pgn")); len(paths) == 1 {
			content, _ = os.ReadFile(paths[0])
		}
		return len(content) > 0
	}, browserTimeout, browserPollInterval)
	return string(content)
}

func (tab browserTab) assertNoHorizontalScroll() {
	tab.t.Helper()
	fits := evaluateScript[bool](tab, "document.documentElement.scrollWidth <= innerWidth")
	assert.True(tab.t, fits, "the page is wider than the viewport")
}
