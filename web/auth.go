package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// role is the level of access that a request has.
type role int

const (
	roleSpectator role = iota
	roleOperator
)

// proxyHeaders are the request headers by which a proxy or a tunnel can be detected.
var proxyHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip",
	"Cf-Connecting-Ip", "True-Client-Ip", "Tailscale-User-Login",
}

// authorizer decides whether a request is the operator's. The site sets no cookies, so a browser adds no credentials
// to a cross-site request: only the loopback exemption needs protection against those.
type authorizer struct {
	// token is empty if none could be loaded or generated.
	token          string
	trustsLoopback bool
}

// newAuthorizer loads the configured token, or else the generated one. isLoopback says whether the site listens on a
// loopback address only.
func newAuthorizer(options Options, isLoopback bool) (authorizer, error) {
	// A configured token is required on loopback too, since some proxies look like a local browser.
	if options.hasToken() {
		token, err := options.loadToken(options.StateDir)
		return authorizer{token: token}, err
	}
	// A full disk must not stop the site from serving spectators.
	token, err := loadOrGenerateToken(options.StateDir)
	if err != nil && !isLoopback {
		options.Log.Error("the operator's page is unavailable because it has no token; set web.token_file", "cause", err)
	}
	return authorizer{token: token, trustsLoopback: isLoopback}, nil
}

func (a authorizer) isOperator(r *http.Request) bool {
	return a.hasValidToken(r) || (a.trustsLoopback && isDirectRequest(r) && isSameOriginRequest(r))
}

func (a authorizer) hasValidToken(r *http.Request) bool {
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	// Digests have a fixed length, so the comparison time does not reveal the token's length.
	actual := sha256.Sum256([]byte(token))
	expected := sha256.Sum256([]byte(a.token))
	return isBearer && a.token != "" && subtle.ConstantTimeCompare(actual[:], expected[:]) == 1
}

// requireOperator responds with 401 to any request that is not the operator's.
func (a authorizer) requireOperator(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.isOperator(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the operator's token; boardwatch link prints it", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isDirectRequest returns false for DNS rebinding and for a detectable proxy. With its default settings, nginx is
// detectable only by its use of HTTP/1.0.
func isDirectRequest(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	hasProxyHeader := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header[name] != nil })
	return isLoopbackHost(host) && r.ProtoAtLeast(1, 1) && !hasProxyHeader
}

// isSameOriginRequest applies the cross-origin check of a POST to every method, because camera frames are private.
func isSameOriginRequest(r *http.Request) bool {
	asPost := *r
	asPost.Method = http.MethodPost
	if new(http.CrossOriginProtection).Check(&asPost) != nil {
		return false
	}
	// Behind a proxy that rewrites Host, these headers still hold the address that the browser used.
	for _, name := range []string{"Origin", "Referer"} {
		value := r.Header.Get(name)
		if value == "" {
			continue
		}
		if page, err := url.Parse(value); err != nil || page.Host != r.Host {
			return false
		}
	}
	return true
}

func isLoopbackHost(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'"

// addSecurityHeaders lets other sites frame the spectators' pages, which are read-only, but not the operator's.
func addSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		policy := contentSecurityPolicy
		if strings.HasPrefix(r.URL.Path, "/operator") {
			policy += "; frame-ancestors 'none'"
			header.Set("X-Frame-Options", "DENY")
			header.Set("Cross-Origin-Resource-Policy", "same-origin")
		}
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
