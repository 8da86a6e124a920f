package coord

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/flyball-control/flyball/maintain/cultural"
)

const (
	applicationID = 0x466c7963 // "Flyc"
	bookFormat    = 1
	bookSchema    = `
CREATE TABLE coordinator (id TEXT NOT NULL, since INTEGER NOT NULL, revision INTEGER NOT NULL) STRICT;
CREATE TABLE tasks (id INTEGER PRIMARY KEY, state TEXT NOT NULL, revision INTEGER NOT NULL, task TEXT NOT NULL) STRICT;
CREATE INDEX by_state ON tasks (state, revision);
-- A cause is a finding, a run or an order that has had its effect.
CREATE TABLE causes (cause TEXT PRIMARY KEY, task INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE conversations (task INTEGER NOT NULL, step TEXT NOT NULL, conversation TEXT NOT NULL) STRICT;
CREATE TABLE cursors (history TEXT PRIMARY KEY, seq INTEGER NOT NULL) STRICT, WITHOUT ROWID;`
)

// Conversation is how a task found its owner.
type Conversation struct {
	Method  cultural.Method `json:"method"`
	Workers []string        `json:"workers"`
	Costs   cultural.Case   `json:"costs"`
	Winner  string          `json:"winner"`
	cultural.Tally
}

// book is a coordinator's file. What a method has written is on the disk when it returns.
type book struct {
	db       *sql.DB
	id       string
	since    int64 // Unix time of its making
	revision int64 // counts its changes
}

func openBook(path, mode string) (*book, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	const pragmas = "&_pragma=synchronous(FULL)&_pragma=busy_timeout(5000)"
	dsn := url.URL{Scheme: "file", Path: abs, RawQuery: "mode=" + mode + pragmas}
	b := new(book)
	if b.db, err = sql.Open("sqlite", dsn.String()); err != nil {
		return nil, err
	}
	if err := b.prepare(); err != nil {
		b.db.Close()
		return nil, fmt.Errorf("%s: %w; give a coordinator's file", path, err)
	}
	return b, nil
}

func (b *book) prepare() error {
	var id, format, objects int
	const query = `SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`
	err := b.db.QueryRow(query).Scan(&id, &format, &objects)
	switch {
	case err != nil:
	case objects == 0:
		err = b.create(time.Now())
	case id != applicationID:
		err = errors.New("it holds no tasks")
	case format != bookFormat:
		err = fmt.Errorf("it is in format %d, and this release reads format %d", format, bookFormat)
	}
	if err != nil {
		return err
	}
	return b.db.QueryRow(`SELECT * FROM coordinator`).Scan(&b.id, &b.since, &b.revision)
}

// create makes the tables. The coordinator's ID starts with the time, so that an older file has a lesser one.
func (b *book) create(now time.Time) error {
	id := fmt.Sprintf("%d-%s", now.UnixNano(), rand.Text()[:8])
	const script = `PRAGMA journal_mode = WAL; BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d;
		INSERT INTO coordinator VALUES ('%s', %d, 1); COMMIT`
	_, err := b.db.Exec(fmt.Sprintf(script, bookSchema, applicationID, bookFormat, id, now.Unix()))
	return err
}

// put stores a task, and with it what caused the change or how it was settled. A task without an ID is given one.
func (b *book) put(t *Task, cause string, talk *Conversation) error {
	tx, err := b.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after the commit.
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = tx.Exec(query, args...)
		}
	}
	if t.ID == 0 {
		err = tx.QueryRow(`SELECT coalesce(max(id), 0) + 1 FROM tasks`).Scan(&t.ID)
	}
	b.revision++
	exec(`UPDATE coordinator SET revision = ?`, b.revision)
	exec(`REPLACE INTO tasks VALUES (?, ?, ?, ?)`, t.ID, t.State, b.revision, text(t))
	if cause != "" {
		exec(`INSERT INTO causes VALUES (?, ?)`, cause, t.ID)
	}
	if talk != nil {
		exec(`INSERT INTO conversations VALUES (?, ?, ?)`, t.ID, t.Step, text(talk))
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func text(value any) string {
	data, _ := json.Marshal(value) // every number in it is finite
	return string(data)
}

// rows decodes the JSON in the only column of a query.
func rows[T any](b *book, query string, args ...any) (all []T, _ error) {
	found, err := b.db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	for found.Next() {
		var data []byte
		var one T
		if err := cmp.Or(found.Scan(&data), json.Unmarshal(data, &one)); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, found.Err()
}

// Measured returns the latest cases of each step in a coordinator's file.
func Measured(path string) (map[string][]cultural.Case, error) {
	b, err := openBook(path, "ro")
	if err != nil {
		return nil, err
	}
	defer b.db.Close()
	type stepCosts struct {
		Step  string
		Costs cultural.Case
	}
	const query = `SELECT json_set(conversation, '$.step', step)
		FROM (SELECT *, row_number() OVER (PARTITION BY step ORDER BY rowid DESC) AS age FROM conversations)
		WHERE age <= ?`
	all, err := rows[stepCosts](b, query, cultural.MaxCases)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s: no task has found an owner yet; learn from a scenario's stated costs", path)
	}
	cases := map[string][]cultural.Case{}
	for _, one := range all {
		cases[one.Step] = append(cases[one.Step], one.Costs)
	}
	return cases, nil
}
