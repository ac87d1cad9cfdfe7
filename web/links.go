package web

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
)

const loopbackHost = "127.0.0.1"

// Link holds the URLs of the pages on one of this machine's addresses.
type Link struct {
	// SpectatorURL needs no token.
	SpectatorURL string
	// OperatorURL includes the token if one is required.
	OperatorURL string
	// IsLoopback means that only this machine can open the URLs.
	IsLoopback bool
}

// ListLinks returns a Link for each address of a site that is served with these settings, in interface order.
func ListLinks(listen string, config Config, stateDir string) ([]Link, error) {
	listenHost, port, err := net.SplitHostPort(cmp.Or(listen, DefaultAddress))
	if err != nil {
		return nil, fmt.Errorf("listen needs an address such as 0.0.0.0:8080: %w", err)
	}
	// Browsers never send a URL's fragment, so the token stays out of proxy logs.
	var fragment string
	if config.hasToken() || !isLoopbackHost(listenHost) {
		token, err := config.loadToken(stateDir)
		if err != nil {
			return nil, err
		}
		fragment = "#token=" + url.QueryEscape(token)
	}
	hosts := []string{listenHost}
	if isWildcardHost(listenHost) {
		hosts = listNetworkHosts()
	}
	var links []Link
	for _, host := range hosts {
		baseURL := "http://" + net.JoinHostPort(host, port) + "/"
		links = append(links, Link{
			SpectatorURL: baseURL,
			OperatorURL:  baseURL + "operator" + fragment,
			IsLoopback:   isLoopbackHost(host),
		})
	}
	return links, nil
}

// isWildcardHost reports whether listening on host binds all interfaces.
func isWildcardHost(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// listNetworkHosts returns the IPv4 addresses of this machine's running interfaces, or loopback if there are none.
func listNetworkHosts() []string {
	var hosts []string
	interfaces, _ := net.Interfaces() // an error leaves only loopback
	for _, networkInterface := range interfaces {
		if networkInterface.Flags&net.FlagRunning == 0 {
			continue
		}
		addresses, _ := networkInterface.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
				hosts = append(hosts, network.IP.String())
			}
		}
	}
	if hosts == nil {
		return []string{loopbackHost}
	}
	return hosts
}
