package harness

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"conduct/internal/fault"
)

// EndpointURL returns the address of the harness's model server, or nil if it has none. Like the servers' own
// environment variables, it accepts a bare host or host:port, and reads 0.0.0.0 as this machine.
func (d *Definition) EndpointURL() (*url.URL, error) {
	if d.Endpoint == "" {
		return nil, nil
	}
	text := expand(d.Endpoint)
	var port string
	if !strings.Contains(text, "://") {
		text = "http://" + text
		port = defaultPort(d.Endpoint)
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fault.Refused("the endpoint of %s, %q, is not an http address", d.Name, d.Endpoint).
			Hint(`write it as endpoint = "http://127.0.0.1:PORT"`)
	}
	host := u.Hostname()
	if host == "" || host == "0.0.0.0" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	u.Host = net.JoinHostPort(host, cmp.Or(u.Port(), port, map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	return u, nil
}

// defaultPort returns the port in "${NAME:-http://host:port}". It is used when the variable names only a host.
func defaultPort(endpoint string) string {
	_, fallback, _ := strings.Cut(strings.TrimSuffix(endpoint, "}"), ":-")
	if u, err := url.Parse(fallback); err == nil {
		return u.Port()
	}
	return ""
}

// CheckLocal returns an error if the harness may not be used in a local-only run. The endpoint must be a literal
// loopback address or localhost, because what another name resolves to can change.
func (d *Definition) CheckLocal() error {
	if !d.Local() {
		return fault.Refused("%s is a cloud harness, and this run is local-only", d.Name).
			Hint("seat a local one; `conduct probe` lists them")
	}
	u, err := d.EndpointURL()
	if err != nil || u == nil {
		return err
	}
	if address, err := netip.ParseAddr(u.Hostname()); err != nil || !address.IsLoopback() {
		return fault.Refused("the endpoint of %s, %s, is not a loopback address", d.Name, u.Redacted()).
			Hint("run the model server on this machine, and point endpoint at 127.0.0.1")
	}
	return nil
}
