// Package compatibility tests that files stored by earlier releases still open without loss. It has only tests.
//
// testdata/version1 holds version 1 of every stored format. Never edit or regenerate these files; when a format
// gets a new version, add a directory. The two configurations together have every key of that version. The other
// files were written by the program at commit 4715f94, with internal/demo/game.mp4 as the camera of board table-1:
//
//  1. The commands calibrate_arm, set_players, and set_players for the next game.
//  2. 1. e4 Nf6, a takeback, which made the clip, 1... Nf6 again, and the command set_graveyard.
//  3. 2. e5, while a broadcast's delay held the move back. The broadcast and the broker were then stopped.
//  4. 2... d5, which the broker never received.
package compatibility
