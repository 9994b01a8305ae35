package toolconfig

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

const goEnvSample = "# c\nGOPATH=/old\nGOPATH=/p q\n GOBIN=/b\nGOOS =x\nCC=cc\r\nGOFLAGS=\njunk\n" +
	"GOAUTH=decoy\nGOTMPDIR=/t\nGOCACHEPROG=c\nMY_TOKEN=decoy\nGOSUMDB=sum+k https://sum.example\n" +
	"GOPROXY=https://u:decoy@a.example|b.example,direct,https://c.example"

func TestGoEnv(t *testing.T) {
	out, err := GoEnv(Input{Data: []byte(goEnvSample)})
	want := "CC=cc\r\nGOFLAGS=\nGOPATH=/p q\nGOPROXY=https://a.example|b.example,direct,https://c.example\nGOSUMDB=sum+k https://sum.example\n"
	if err != nil || string(out.Data) != want || out.Values["GOPATH"] != "/p q" {
		t.Errorf("got %q, %q, %v", out.Data, out.Values, err)
	}
	if want := strings.Fields("https://a.example https://b.example https://sum.example"); !slices.Equal(out.URLs, want) {
		t.Errorf("got URLs %q, want %q", out.URLs, want)
	}
}

func TestBareCarriageReturnsCarryNoSecret(t *testing.T) {
	for text, filter := range map[string]Filter{"\nGOPATH=/p\rGOAUTH=decoy\r": GoEnv, "[user]\nname=a\rsigningKey=decoy\r": Git} {
		if out, err := filter(Input{Data: []byte(text)}); err != nil || len(out.Data) != 0 {
			t.Errorf("%q: got %q, %v", text, out.Data, err)
		}
	}
}

func FuzzGoEnv(f *testing.F) {
	f.Add([]byte(goEnvSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		out, err := GoEnv(Input{Data: data})
		if err != nil && !slices.Contains(data, '\r') {
			t.Fatal(err)
		}
		written := map[string]string{}
		for line := range strings.Lines(string(out.Data)) {
			key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			written[key] = value
		}
		if _, auth := written["GOAUTH"]; auth || !maps.Equal(written, out.Values) {
			t.Errorf("wrote %q for %q", out.Data, out.Values)
		}
	})
}
