package pairings

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

var workbookHeader = []any{"Bo.", "White", "Elo", "Black", "Elo", "Result"}

func addSheet(t *testing.T, workbook *excelize.File, sheet string, rows ...[]any) {
	_, err := workbook.NewSheet(sheet)
	require.NoError(t, err)
	for index, row := range rows {
		require.NoError(t, workbook.SetSheetRow(sheet, fmt.Sprint("A", index+1), &row))
	}
}

func encodeWorkbook(t *testing.T, workbook *excelize.File) []byte {
	buffer, err := workbook.WriteToBuffer()
	require.NoError(t, err)
	return buffer.Bytes()
}

func createZip(t *testing.T, name string, content []byte) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, err = file.Write(content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return buffer.Bytes()
}

func TestLoad_XLSXSelectsRoundBySheetName(t *testing.T) {
	workbook := excelize.NewFile()
	addSheet(t, workbook, "Round 1", workbookHeader, []any{1, "A", 1900, "B", 1800, "1-0"})
	addSheet(t, workbook, "Round 2", []any{"Club open"}, nil, workbookHeader,
		[]any{1, "Player, B", 1800.0, "Player, A", 0, 0.5},
		[]any{2, "C", nil, "D", nil, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
	round, err := Load(writeTempFile(t, encodeWorkbook(t, workbook)), "", "2")
	require.NoError(t, err)
	assert.Equal(t, "2 | 1 Player, B 1800 v Player, A 1/2-1/2 | 2 C v D", summarizeRound(round))
	require.Len(t, round.Warnings, 1)
	assert.Regexp(t, `^sheet "Round 2", row 5: .* is not a result.* date`, round.Warnings[0])
}

func TestLoad_XLSXRejectsAmbiguousSheetsUnlessHidden(t *testing.T) {
	workbook := excelize.NewFile()
	addSheet(t, workbook, "Open", workbookHeader, []any{1, "A", nil, "B"})
	addSheet(t, workbook, "Draft", workbookHeader, []any{2, "C", nil, "D"})
	_, err := Load(writeTempFile(t, encodeWorkbook(t, workbook)), "", "")
	assert.ErrorContains(t, err, `sheets "Open" and "Draft" both have pairings`)

	require.NoError(t, workbook.SetSheetVisible("Draft", false))
	round, err := Load(writeTempFile(t, encodeWorkbook(t, workbook)), "", "")
	require.NoError(t, err)
	assert.Equal(t, "| 1 A v B", summarizeRound(round))
}

func TestLoad_XLSXRejectsInvalidAndOversizedWorkbooks(t *testing.T) {
	empty := encodeWorkbook(t, excelize.NewFile())
	wide := excelize.NewFile()
	for index := range maxWorkbookCells/excelize.MaxColumns + 1 {
		require.NoError(t, wide.SetCellValue("Sheet1", fmt.Sprint("XFD", index+1), 1))
	}
	for expected, data := range map[string][]byte{
		"no sheet has games":                  empty,
		"not a valid zip file":                empty[:len(empty)/2],
		"unzip size exceeds":                  createZip(t, "xl/worksheets/sheet1.xml", make([]byte, maxUnzippedBytes+1)),
		"over the limit of 2000000 cells":     encodeWorkbook(t, wide),
		"not an .xlsx workbook":               createZip(t, "content.xml", []byte("<document/>")),
		".xls or password-protected workbook": compoundFileSignature,
	} {
		_, err := Load(writeTempFile(t, data), "", "")
		assert.ErrorContains(t, err, expected)
	}
}
