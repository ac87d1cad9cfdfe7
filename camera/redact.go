package camera

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const mask = "***"

var (
	// Inside a pipeline a URL ends at its closing quote, or else at a space.
	embeddedURLPattern = regexp.MustCompile(`"(\w+://(?:\\.|[^"\\])*)|'(\w+://(?:\\.|[^'\\])*)|(\w+://(?:\\.|\S)*)`)
	// A pipeline's property, or the settings that some cameras take in the path.
	secretSettingPattern = regexp.MustCompile(
		`(?is)(?:pass|pw|token|secret|key|auth|credential|cookie|header)[\w-]*\s*=\s*(?:\(\w+\)\s*)?` +
			`(?:"((?:\\.|[^"\\])*)|'((?:\\.|[^'\\])*)|((?:\\.|\S)+))`)
	// Credentials whose scheme was forgotten or mistyped.
	bareCredentialsPattern = regexp.MustCompile(`^([^\s:]*:\S*)@`)
	pathTokenPattern       = regexp.MustCompile(`[A-Za-z0-9-]{16,}`)
)

// span is a half-open range of byte offsets.
type span struct{ start, end int }

// redactSource masks the secrets in source, and errs towards masking too much. It accepts sources that do not
// parse, because errors quote exactly those.
func redactSource(source string) string {
	var redacted strings.Builder
	copiedEnd := 0
	for _, secret := range findSecretSpans(source) {
		if secret.start > copiedEnd || redacted.Len() == 0 {
			redacted.WriteString(source[copiedEnd:secret.start] + mask)
		}
		copiedEnd = max(copiedEnd, secret.end)
	}
	return redacted.String() + source[copiedEnd:]
}

// newScrubber returns a replacer that removes the source's secrets from text that may quote them.
func newScrubber(source string) *strings.Replacer {
	var secrets []string
	for _, s := range findSecretSpans(source) {
		secret := source[s.start:s.end]
		secrets = append(secrets, secret)
		if _, password, _ := strings.Cut(secret, ":"); password != "" {
			secrets = append(secrets, password)
		}
	}
	for _, secret := range secrets {
		if decoded, err := url.PathUnescape(secret); err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
	}
	// The first match wins, and one secret can be a prefix of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := []string{source, redactSource(source)}
	for _, secret := range secrets {
		pairs = append(pairs, secret, mask)
	}
	return strings.NewReplacer(pairs...)
}

// findSecretSpans returns spans that are sorted and not empty, but may overlap.
func findSecretSpans(source string) []span {
	spans := findGroupSpans(secretSettingPattern, source)
	urls := findGroupSpans(embeddedURLPattern, source)
	if schemePattern.MatchString(source) {
		urls = []span{{start: 0, end: len(source)}}
	} else {
		spans = append(spans, findGroupSpans(bareCredentialsPattern, source)...)
	}
	for _, urlSpan := range urls {
		start := urlSpan.start + strings.Index(source[urlSpan.start:], "://") + len("://")
		for _, secret := range findURLSecretSpans(source[start:urlSpan.end]) {
			spans = append(spans, span{start: start + secret.start, end: start + secret.end})
		}
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.start == s.end })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// findURLSecretSpans finds the credentials, the query and any token in the path of
// a URL whose scheme has been removed.
func findURLSecretSpans(rest string) []span {
	credentialsEnd := max(strings.LastIndexByte(rest, '@'), 0)
	spans := []span{{start: 0, end: credentialsEnd}}
	if query := strings.IndexByte(rest, '?'); query >= 0 {
		spans = append(spans, span{start: query + 1, end: len(rest)})
	}
	if slash := strings.IndexByte(rest[credentialsEnd:], '/'); slash >= 0 {
		path := credentialsEnd + slash
		for _, token := range pathTokenPattern.FindAllStringIndex(rest[path:], -1) {
			spans = append(spans, span{start: path + token[0], end: path + token[1]})
		}
	}
	return spans
}

// findGroupSpans returns the span of every capture group of every match.
func findGroupSpans(pattern *regexp.Regexp, text string) []span {
	var spans []span
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			if group[0] >= 0 {
				spans = append(spans, span{start: group[0], end: group[1]})
			}
		}
	}
	return spans
}
