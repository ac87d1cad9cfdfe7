package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dpkg works on the directory $1. Its scripts run in the host's shell, and find that directory in DPKG_ROOT.
const dpkg = `PATH=$PATH:/usr/sbin:/sbin fakeroot dpkg --root "$1" --log /dev/null ` +
	`--force-script-chrootless --force-depends `

func newRoot(t *testing.T) string {
	root := t.TempDir()
	writeFile(t, root+"/var/lib/dpkg/status", "")
	writeFile(t, root+"/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
	return root
}

// assertTracks runs an installed program outside the checkout, on the bundled game's first plies.
func assertTracks(t *testing.T, program string) {
	t.Helper()
	directory := t.TempDir()
	output := mustRunShell(t, `ffmpeg -v error -i internal/demo/game.mp4 -t 4 -c copy "$1/clip.mp4"
		cd "$1"; env -i "$2" track --json clip.mp4`, directory, program)
	assert.Contains(t, output, `"topic":"summary","moves":["e2e4","g8f6","e4e5"]`)
}

func TestPackage_InstallsRunsUpgradesAndPurges(t *testing.T) {
	t.Parallel()
	deb := mustRunShell(t, `packaging/go-licences bin/boardwatch >"$1/licences"
		packaging/build-deb bin/boardwatch lib/boardwatch "$1/licences" "$1" >/dev/null 2>"$1/log" || cat "$1/log"
		ls "$1"/*.deb`, t.TempDir())
	assert.Regexp(t, `libc6 \(>=.*libopencv`, mustRunShell(t, `dpkg-deb --field "$1" Depends`, deb))
	root := newRoot(t)
	config := root + "/etc/boardwatch/config.toml"
	doc := root + "/usr/share/doc/boardwatch/"

	manualInstall := writeFile(t, root+"/usr/local/bin/boardwatch", "")
	assert.Contains(t, mustFailShell(t, dpkg+`--install "$2"`, root, deb), "make uninstall")
	require.NoError(t, os.Remove(manualInstall))
	writeFile(t, root+"/etc/systemd/system/boardwatch.service", readFile(t, "../systemd/boardwatch.service"))
	assert.Contains(t, mustFailShell(t, dpkg+`--install "$2"`, root, deb), "make uninstall")
	mustRunShell(t, `DESTDIR=$1 PREFIX=/usr/local packaging/uninstall`, root)

	mustRunShell(t, dpkg+`--install "$2"`, root, deb)
	assertTracks(t, root+"/usr/bin/boardwatch")
	for _, group := range []string{"video", "render", "gpio"} {
		assert.Regexp(t, `(?m)^`+group+`:.*:boardwatch$`, readFile(t, root+"/etc/group"))
	}
	assert.Contains(t, readFile(t, root+"/usr/lib/systemd/system/boardwatch.service"),
		"\nExecStart=/usr/bin/boardwatch ")
	assert.Equal(t, "640", mustRunShell(t, `stat -c %a "$1"`, config))
	assert.Equal(t, mustRunShell(t, "bin/boardwatch completion bash"),
		strings.TrimSpace(readFile(t, root+"/usr/share/bash-completion/completions/boardwatch")))
	assert.Contains(t, readFile(t, doc+"go-licences.txt"), "Eclipse Public License")
	assert.FileExists(t, doc+"docs/service.md")
	assert.FileExists(t, root+"/usr/lib/boardwatch/ThirdPartyNotices.txt")
	assert.NotContains(t, mustRunShell(t, `readelf --sections "$1/usr/bin/boardwatch"`, root), ".symtab")

	writeFile(t, config, "board = 'mine'")
	mustRunShell(t, dpkg+`--install "$2"`, root, deb)
	assert.Equal(t, "board = 'mine'", readFile(t, config))

	game := writeFile(t, root+"/var/lib/boardwatch/mine/games/1.pgn", "1. e4 *")
	engine := writeFile(t, root+"/var/cache/boardwatch/engine", "")
	mustRunShell(t, dpkg+"--purge boardwatch", root)
	assert.Equal(t, "1. e4 *", readFile(t, game))
	for _, removed := range []string{config, engine, root + "/usr/bin/boardwatch"} {
		assert.NoFileExists(t, removed)
	}
}

func TestInstall_ReplacesManualCopyAndUninstallKeepsConfig(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), "with space")
	program := writeFile(t, root+"/usr/local/bin/boardwatch", "old")
	unit := writeFile(t, root+"/etc/systemd/system/boardwatch.service", "old")
	config := writeFile(t, root+"/etc/boardwatch/config.toml", "board = 'mine'")

	mustRunShell(t, `DESTDIR=$1 PREFIX=/usr/local packaging/install bin/boardwatch lib/boardwatch LICENSE`, root)
	assertTracks(t, program)
	assert.Equal(t, readFile(t, "../systemd/boardwatch.service"), readFile(t, unit))

	mustRunShell(t, `DESTDIR=$1 PREFIX=/usr/local packaging/uninstall`, root)
	assert.Equal(t, config, mustRunShell(t, `find "$1" -type f`, root))
	assert.Equal(t, "board = 'mine'", readFile(t, config))
}

func TestUninstall_RejectsRelativePrefix(t *testing.T) {
	assert.Contains(t, mustFailShell(t, `DESTDIR=$1/ PREFIX='~/.local' packaging/uninstall`, t.TempDir()),
		"absolute path")
}

func TestVersion_IncreasesMonotonically(t *testing.T) {
	t.Parallel()
	const commit = `GIT_COMMITTER_DATE=$2 git -c user.name=t -c user.email=t@localhost ` +
		`commit --quiet --allow-empty --no-gpg-sign -m "$2"`
	repository := t.TempDir()
	script := getCheckoutPath(t, "packaging/version")
	assert.Regexp(t, `^0\+\d{8}\.\d{6}$`, mustRunShell(t, `cd "$1"; "$2"`, repository, script), "outside git")
	mustRunShell(t, `git init --quiet "$1"`, repository)

	var versions []string
	for _, step := range [][2]string{
		{commit, "2027-01-04T09:00:00Z"}, {commit, "2027-01-04T10:00:00Z"},
		{`git tag "$2"`, "v1.0.0-rc1"}, {commit, "2027-01-05T00:00:00Z"},
		{`git tag "$2"`, "v1.0.0"}, {commit, "2027-01-06T00:00:00Z"}, {`touch "$2"; git add "$2"`, "edit"},
	} {
		versions = append(versions, mustRunShell(t, `cd "$1"; `+step[0]+`; "$3"`, repository, step[1], script))
	}
	assert.Equal(t, "1.0.0", versions[4])
	for i := 1; i < len(versions); i++ {
		assert.Empty(t, mustRunShell(t, `dpkg --validate-version "$2"; dpkg --compare-versions "$1" lt "$2"`,
			versions[i-1], versions[i]))
	}
}

// JetPack's libopencv is such a package.
func TestDepends_IncludesPackageWithoutShlibs(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	library := directory + "/libopencv_core.so.4.8.0"
	writeFile(t, directory+"/dpkg/status", "Package: libopencv\nStatus: install ok installed\n"+
		"Version: 4.8.0-1-g6371ee1\nArchitecture: all\nMaintainer: m\nDescription: d\n")
	writeFile(t, directory+"/dpkg/info/libopencv.list", library+"\n")
	mustRunShell(t, `cd "$1"
		echo 'void f(void) {}' | cc -x c - -shared -nostdlib -Wl,-soname,libopencv_core.so.408 -o "$2"
		ln -s "$2" libopencv_core.so.408
		echo 'void f(void); void g(void) { f(); }' |
			cc -x c - -x none "$2" -shared -nostdlib -Wl,-rpath,"$1" -o user.so`, directory, library)

	assert.Equal(t, "libopencv (>= 4.8.0-1)",
		mustRunShell(t, `mkdir "$1/DEBIAN"; DPKG_ADMINDIR=$1/dpkg packaging/depends "$1/user.so"`, directory))
	assert.Contains(t, mustRunShell(t, `packaging/depends "$1/user.so"`, directory),
		"No package holds "+library)
}
