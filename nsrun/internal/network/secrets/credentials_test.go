package secrets

import (
	"bufio"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/nsrun/nsrun/nsrun/internal/network/netrule"
)

const (
	secret      = "sk-0123456789"
	placeholder = "NSRUN_PLACEHOLDER"
	token       = "t0ken:9876543210"
)

// The command chooses a request's headers, and the server those of the response.
func FuzzHeaders(f *testing.F) {
	f.Add("Bearer ", "")
	f.Add("user:", "\n"+secret)
	f.Add("basic ", " dTpw")
	site := &netrule.Site{Secrets: []netrule.Secret{{Placeholder: placeholder, Value: secret}}, Logins: []netrule.Login{{Authorization: "Bearer " + token}}}
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := conceal(before+secret+after+token+before, site); strings.Contains(got, secret) || strings.Contains(got, token) {
			t.Errorf("%q would enter the sandbox", got)
		}
		sent := before + placeholder + after
		header := http.Header{"Authorization": {sent, basic(sent)}}
		swap(header, site.Secrets)
		want := strings.ReplaceAll(sent, placeholder, secret)
		if got := header["Authorization"]; got[0] != want || got[1] != basic(want) {
			t.Errorf("%q became %q", sent, got)
		}
	})
}

// A login goes only with a download, and only beneath its path.
func FuzzLogIn(f *testing.F) {
	for _, seed := range []string{
		"GET /npm/a HTTP/1.1\r\nAuthorization: Bearer " + netrule.LoginPlaceholder, "PUT /npm/a HTTP/1.1", "GET /npm/../other HTTP/1.1",
		"GET /npm/a HTTP/1.1\r\nX-HTTP-Method-Override: PUT", "GET /npm/r/info/refs?service=git-receive-pack HTTP/1.1",
		"POST /npm/r/git-upload-pack HTTP/1.1\r\nContent-Type: application/x-git-upload-pack-request",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, request string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(request + "\r\n\r\n")))
		if err != nil || r.Header.Get("Authorization") == token {
			return
		}
		withheld := logIn(r, []netrule.Login{{Path: "/npm/", Authorization: token}})
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodPost && path.Base(r.URL.Path) == "git-upload-pack"
		reads = reads && r.Header.Get("X-Http-Method-Override") == "" && r.URL.Query().Get("service") != "git-receive-pack"
		if r.Header.Get("Authorization") == token && (withheld || !reads || !strings.HasPrefix(path.Clean(r.URL.Path)+"/", "/npm/")) {
			t.Errorf("%q got the login", request)
		}
	})
}

// A recorder is a connection that keeps what is written to it.
type recorder struct {
	net.Conn
	written []byte
}

func (r *recorder) Write(data []byte) (int, error) {
	r.written = append(r.written, data...)
	return len(data), nil
}

// What asks for no site must reach the real proxy whole and unanswered.
func FuzzTunnel(f *testing.F) {
	for _, seed := range []string{"CONNECT a.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n\x16", "CONNECT b.test:443 HTTP/1.1\r\n\r\n", "CONNECT \n", "GET http://a.test/ HTTP/1.1\r\n\r\n", "CONN"} {
		f.Add(seed)
	}
	s := &Server{sites: []*netrule.Site{{Host: netrule.Rule{Name: "a.test", Port: 443}}}}
	f.Fuzz(func(t *testing.T, request string) {
		conn := new(recorder)
		c := &peeked{Conn: conn, reader: bufio.NewReader(strings.NewReader(request))}
		site := s.acceptTunnel(c)
		rest, _ := io.ReadAll(c)
		line, _, _ := strings.Cut(request, "\n")
		if site == nil && (string(rest) != request || conn.written != nil) || site != nil && (!strings.HasPrefix(line, "CONNECT ") || !strings.Contains(strings.ToLower(line), "a.test")) {
			t.Errorf("site %v, answer %q, left %q", site, conn.written, rest)
		}
	})
}
