package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// dialTimeout is for one of a name's addresses, so that a dead one leaves time for the next.
const dialTimeout = 2 * time.Second

var defaultPorts = map[string]string{"": "7420", "http": "80", "grpc": "80", "https": "443", "grpcs": "443"}

// parseAddress reads "host", "host:port" or an http(s) URL. Without a scheme, wantsTLS decides whether it is secure.
func parseAddress(address string, wantsTLS bool) (target string, secure bool, err error) {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		scheme, rest = "", address
	}
	scheme = strings.ToLower(scheme)
	port, known := defaultPorts[scheme]
	parsed, err := url.Parse("//" + rest)
	usable := err == nil && known && parsed.Hostname() != "" && parsed.User == nil && len(parsed.Path) <= 1
	if usable && parsed.Port() != "" {
		port = parsed.Port()
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if !usable || err != nil {
		withoutPassword := address[strings.LastIndex(address, "@")+1:]
		return "", false, fmt.Errorf("server %q is not host:port or an http(s) URL without a path", withoutPassword)
	}
	secure = strings.HasSuffix(scheme, "s")
	if scheme != "" && !secure && wantsTLS {
		return "", false, fmt.Errorf("server %q is cleartext, but TLS was asked for", address)
	}
	return net.JoinHostPort(parsed.Hostname(), port), secure || wantsTLS, nil
}

// dial looks the name up for each connection, where gRPC's resolver would keep a replaced pod's address for 30 s.
// It takes the addresses in a random order, so that clients spread over them.
func dial(ctx context.Context, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	var failures []error
	for _, index := range rand.Perm(len(addresses)) {
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(addresses[index], port))
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}
