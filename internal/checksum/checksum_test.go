package checksum

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChecksum_DetectsEveryBitFlipInData(t *testing.T) {
	const object = `{"version":1,"arm":{"x":120.5}}`
	checksummed := Append([]byte(object + "\n"))
	assert.Regexp(t, `^\{"version":1,"arm":\{"x":120.5\},"crc32":"[0-9a-f]{8}"\}$`, string(checksummed))
	assert.False(t, HasMismatch(append(bytes.Clone(checksummed), "\r\n"...)))
	assert.False(t, HasMismatch([]byte(object)))
	for bit := range 8 * len(checksummed) {
		flipped := bytes.Clone(checksummed)
		flipped[bit/8] ^= 1 << (bit % 8)
		if !HasMismatch(flipped) && json.Valid(flipped) {
			require.Equal(t, object[:len(object)-1], string(flipped[:len(object)-1]))
		}
	}
}
