package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"boardwatch/game"
	"boardwatch/web/diagram"
)

// etagBytes is the length of the SHA-256 prefix in an asset's ETag.
const etagBytes = 8

//go:embed pages static
var assets embed.FS

// registerAssets adds the routes of the HTML pages, scripts, styles and piece images. All pages are at one path depth,
// so that their relative links work under a proxy's path prefix.
func registerAssets(mux *http.ServeMux) {
	registerFile := func(path, name string) {
		content, _ := assets.ReadFile(name) // embedded, so it cannot fail
		mux.Handle("GET "+path, newAssetHandler(name, content))
	}
	registerFile("/{$}", "pages/spectator.html")
	registerFile("/overlay", "pages/overlay.html")
	registerFile("/operator", "pages/operator.html")
	names, _ := fs.Glob(assets, "static/*")
	for _, name := range names {
		registerFile("/"+name, name)
	}
	for piece := game.Empty + 1; piece < game.ClassCount; piece++ {
		name := "static/" + diagram.FormatPieceName(piece) + ".svg"
		mux.Handle("GET /"+name, newAssetHandler(name, diagram.RenderPiece(piece)))
	}
}

// newAssetHandler serves content with an ETag, and with the content type of name's extension.
func newAssetHandler(name string, content []byte) http.HandlerFunc {
	digest := sha256.Sum256(content)
	etag := fmt.Sprintf(`"%x"`, digest[:etagBytes])
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", etag)
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
