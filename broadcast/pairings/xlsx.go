package pairings

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/xuri/excelize/v2"
)

const (
	maxUnzippedBytes = 32 << 20
	// maxWorkbookCells limits the cells read from all sheets. Empty cells before a row's last value count.
	maxWorkbookCells = 2_000_000
)

// workbookParser reads the sheets of one workbook.
type workbookParser struct {
	workbook  *excelize.File
	cellCount int
	rowCount  int
}

// parseXLSX reads every visible sheet that has a header. Sheets must hold different rounds, which their names may give.
func parseXLSX(data []byte) (entries []entry, err error) {
	// The file is reloaded during a broadcast, which a panic of the library on a damaged file must not end.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the workbook is damaged (%v); save it again", cause)
		}
	}()
	// With equal limits the library keeps everything in memory, and writes no temporary files.
	options := excelize.Options{UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes}
	workbook, err := excelize.OpenReader(bytes.NewReader(data), options)
	if err != nil {
		return nil, fmt.Errorf("it is not an .xlsx workbook of up to %d MiB unzipped (%w); save the round's sheet as CSV",
			maxUnzippedBytes>>20, err)
	}
	defer func() { _ = workbook.Close() }()
	if workbook.SheetCount == 0 {
		return nil, errors.New("it is a zip archive but not an .xlsx workbook; save it as .xlsx or CSV")
	}
	parser := workbookParser{workbook: workbook}
	return parser.parseSheets()
}

func (p *workbookParser) parseSheets() ([]entry, error) {
	var entries []entry
	sheetsByRound := map[string]string{}
	for _, sheet := range p.workbook.GetSheetList() {
		if visible, _ := p.workbook.GetSheetVisible(sheet); !visible {
			continue
		}
		sheetEntries, err := p.parseSheet(sheet)
		if err != nil {
			return nil, err
		}
		for _, e := range sheetEntries {
			if other, exists := sheetsByRound[e.round]; exists && other != sheet {
				return nil, fmt.Errorf("sheets %q and %q both have pairings; hide one, or name them after their rounds, "+
					"as in \"Round 3\"", other, sheet)
			}
			sheetsByRound[e.round] = sheet
		}
		entries = append(entries, sheetEntries...)
	}
	if len(entries) == 0 {
		return nil, errors.New("no sheet has games in columns headed White and Black; add a first row with those headings")
	}
	return entries, nil
}

func (p *workbookParser) parseSheet(sheet string) ([]entry, error) {
	rows, err := p.workbook.Rows(sheet)
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", sheet, err)
	}
	defer func() { _ = rows.Close() }()
	parser := rowParser{round: findRoundNumber(sheet)}
	for rowNumber := 1; rows.Next(); rowNumber++ {
		cells, err := rows.Columns()
		if err != nil {
			return nil, fmt.Errorf("sheet %q, row %d: %w", sheet, rowNumber, err)
		}
		p.cellCount += len(cells)
		p.rowCount++
		if p.cellCount > maxWorkbookCells || p.rowCount > maxLines {
			return nil, fmt.Errorf("it is over the limit of %d cells or %d rows; save the round's sheet as CSV",
				maxWorkbookCells, maxLines)
		}
		if len(cells) == 0 {
			continue
		}
		if _, err := parser.addRow(cells, fmt.Sprintf("sheet %q, row %d", sheet, rowNumber)); err != nil {
			return nil, err
		}
	}
	if err := rows.Error(); err != nil {
		return nil, fmt.Errorf("sheet %q: %w", sheet, err)
	}
	return parser.entries, nil
}
