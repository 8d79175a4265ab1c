package transport

import (
	"strings"
	"testing"
)

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for address, want := range map[string]struct {
		target string
		secure bool
	}{
		"node":               {"node:7420", false},
		"node:1":             {"node:1", false},
		"[::1]":              {"[::1]:7420", false},
		"http://node/":       {"node:80", false},
		"HTTPS://node":       {"node:443", true},
		"grpcs://[::1]:7421": {"[::1]:7421", true},
	} {
		if target, secure, err := parseAddress(address, false); err != nil || target != want.target || secure != want.secure {
			t.Errorf("%s: got %s, %t, %v", address, target, secure, err)
		}
	}
	for _, address := range []string{":7420", "node:port", "node:70000", "ftp://node", "http://node/api", "http://me:hunter2@node"} {
		if _, _, err := parseAddress(address, false); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if _, _, err := parseAddress("http://node", true); err == nil {
		t.Error("a cleartext address was taken although TLS was asked for")
	}
}
