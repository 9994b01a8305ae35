package toolconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nsrun/nsrun/nsrun/internal/find/toolconfig/syntax"
)

// Credentials are keyed by host, with "__" for each dot, so no pattern here may
// match a host's name unless [isBundlerLogin] tells the two apart.
const bundlerPlain = `BUNDLE_BUILD__* BUNDLE_PATH__SYSTEM BUNDLE_JOBS BUNDLE_RETRY BUNDLE_TIMEOUT BUNDLE_REDIRECT
BUNDLE_WITH BUNDLE_WITHOUT BUNDLE_ONLY BUNDLE_FROZEN BUNDLE_DEPLOYMENT BUNDLE_CLEAN BUNDLE_VERSION
BUNDLE_AUTO_INSTALL BUNDLE_FORCE_RUBY_PLATFORM BUNDLE_PREFER_PATCH BUNDLE_NO_PRUNE BUNDLE_NO_INSTALL
BUNDLE_CACHE_ALL BUNDLE_CACHE_ALL_PLATFORMS BUNDLE_GLOBAL_GEM_CACHE BUNDLE_ALLOW_OFFLINE_INSTALL
BUNDLE_DISABLE_SHARED_GEMS BUNDLE_DISABLE_VERSION_CHECK BUNDLE_DISABLE_CHECKSUM_VALIDATION
BUNDLE_DISABLE_LOCAL_BRANCH_CHECK BUNDLE_LOCKFILE_CHECKSUMS BUNDLE_SSL_VERIFY_MODE BUNDLE_COOLDOWN
BUNDLE_IGNORE_MESSAGES BUNDLE_IGNORE_FUNDING_REQUESTS BUNDLE_SILENCE_ROOT_WARNING`

// Bundler filters ~/.bundle/config.
func Bundler(in Input) (Output, error) {
	doc, err := parseBundler(in.Data)
	if err != nil {
		return in.fail("bundler", err)
	}
	logins := slices.DeleteFunc(slices.Sorted(maps.Keys(doc)), func(key string) bool { return !isBundlerLogin(key, fmt.Sprint(doc[key])) })
	for _, key := range logins {
		delete(doc, key)
	}
	kept, out := allowlist{
		urls:  "BUNDLE_MIRROR__*",
		files: "BUNDLE_SSL_CA_CERT",
		dirs:  "BUNDLE_PATH BUNDLE_CACHE_PATH BUNDLE_BIN BUNDLE_LOCAL__*",
		plain: bundlerPlain,
		moves: map[string]string{"NSRUN_BUNDLE_PATH": "BUNDLE_PATH"},
		tilde: true,
	}.apply(in, doc)
	for _, key := range logins {
		out.withhold(key)
	}
	out.Data = []byte("---\n")
	for _, key := range slices.Sorted(maps.Keys(kept)) {
		// Bundler removes the quotes and knows no escapes.
		out.Data = fmt.Appendf(out.Data, "%s: \"%s\"\n", key, kept[key])
	}
	return out, nil
}

// isBundlerLogin spots the credentials of hosts such as mirror.example.com.
func isBundlerLogin(key, value string) bool {
	switch {
	case strings.HasPrefix(key, "BUNDLE_BUILD__"):
		return !strings.HasPrefix(value, "--")
	case strings.HasPrefix(key, "BUNDLE_LOCAL__"):
		return !strings.HasPrefix(value, "/") && !strings.HasPrefix(value, "~/")
	case strings.HasSuffix(key, "FALLBACK_TIMEOUT"):
		return false
	case strings.HasPrefix(key, "BUNDLE_MIRROR__"):
		return !strings.HasPrefix(value, "http://") && !strings.HasPrefix(value, "https://") && !strings.HasPrefix(value, "file:/")
	}
	return false
}

// parseBundler reads the small part of YAML that bundler does.
func parseBundler(data []byte) (table, error) {
	text, err := syntax.ReadUTF8(data)
	if err != nil {
		return nil, err
	}
	doc := table{}
	for i, line := range strings.Split(text, "\n") {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' || trimmed == "---" || trimmed == "--- {}" || trimmed == "{}" {
			continue
		}
		key, value, ok := strings.Cut(line+" ", ": ")
		if !ok || key != strings.TrimSpace(key) || strings.ContainsAny(key, "#\t") {
			return nil, syntax.LineError(i+1, `malformed setting; write BUNDLE_NAME: "value" on one line, with no indent`)
		}
		value = strings.TrimSpace(value)
		if before, _, found := strings.Cut(value, "#"); found && before != "" && !isQuoted(value) {
			value = strings.TrimSpace(before)
		}
		if isQuoted(value) {
			value = value[1 : len(value)-1]
		}
		// Older versions wrote dots and dashes as they are.
		doc[strings.ReplaceAll(strings.ReplaceAll(key, ".", "__"), "-", "___")] = value
	}
	return doc, nil
}

func isQuoted(s string) bool {
	return len(s) > 1 && (s[0] == '"' || s[0] == '\'') && s[0] == s[len(s)-1]
}
