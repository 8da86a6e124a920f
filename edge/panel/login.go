package panel

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/flyball-control/flyball/edge/panel/users"
)

const (
	// A login that has done nothing for idleTime can only look, and it ends after sessionTime.
	idleTime    = 15 * time.Minute
	sessionTime = 12 * time.Hour
	maxSessions = 1000

	// After so many wrong passwords for a name, there is one more try for each guessGap.
	guesses  = 5
	guessGap = 30 * time.Second
)

var errLogIn = errors.New("log in first")

// session is a login. It keeps the user as they were, so a new password or role, or a removal, ends it.
type session struct {
	user        users.User
	began, used time.Time
}

// logins knows who has logged in. A session is a bearer token and not a cookie, so
// that a browser never sends it by itself, to us or to another port of this machine.
type logins struct {
	stateDir string
	record   func(who, what string) // journals; it must not wait

	hashing sync.Mutex // one at a time, which leaves a core for the scan
	tries   map[string]*rate.Limiter

	mu       sync.Mutex
	sessions map[[sha256.Size]byte]*session // by the hash of the Authorization header
}

func newLogins(stateDir string, record func(who, what string)) *logins {
	return &logins{
		stateDir: stateDir,
		record:   record,
		tries:    map[string]*rate.Limiter{},
		sessions: map[[sha256.Size]byte]*session{},
	}
}

func who(u users.User, r *http.Request) string {
	host := r.RemoteAddr[:max(0, strings.LastIndexByte(r.RemoteAddr, ':'))]
	if u.Name == "" {
		return "someone at the panel on " + host
	}
	return u.Name + " at the panel on " + host
}

// open checks a password, and begins a session that an Authorization header will name.
func (l *logins) open(r *http.Request, name, password, header string) (users.User, int, error) {
	l.hashing.Lock()
	defer l.hashing.Unlock()
	all, err := users.Read(l.stateDir)
	if err != nil {
		return users.User{}, http.StatusInternalServerError, err
	}
	if len(all) == 0 {
		return users.User{}, http.StatusUnauthorized, errors.New(
			"this controller has no users yet; add one with flyball user add")
	}
	u := all.Find(strings.TrimSpace(name)) // all unknown names share their tries
	if l.tries[u.Name] == nil {
		l.tries[u.Name] = rate.NewLimiter(rate.Every(guessGap), guesses)
	}
	tries := l.tries[u.Name]
	if tries.Tokens() < 1 {
		return users.User{}, http.StatusTooManyRequests, fmt.Errorf("too many wrong passwords; wait %v", guessGap)
	}
	if !u.Accepts(password) {
		tries.Allow()
		l.record(who(u, r), "a wrong name or password was given")
		return users.User{}, http.StatusUnauthorized, errors.New("the name or the password is wrong")
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	var oldest [sha256.Size]byte
	for key, s := range l.sessions {
		if l.sessions[oldest] == nil || s.used.Before(l.sessions[oldest].used) {
			oldest = key
		}
	}
	if len(l.sessions) >= maxSessions {
		delete(l.sessions, oldest)
	}
	maps.DeleteFunc(l.sessions, func(_ [sha256.Size]byte, s *session) bool { return time.Since(s.began) > sessionTime })
	l.sessions[sha256.Sum256([]byte(header))] = &session{u, time.Now(), time.Now()}
	l.record(who(u, r), "logged in as "+string(u.Role))
	return u, 0, nil
}

func keyOf(r *http.Request) [sha256.Size]byte {
	return sha256.Sum256([]byte(r.Header.Get("Authorization")))
}

// user returns whom a request is from, with the role that they have at present. To act keeps a session from idling.
// A program may send its name and password each time, by the basic scheme.
func (l *logins) user(r *http.Request, acting bool) (users.User, int, error) {
	name, password, basic := r.BasicAuth()
	if u, ok := l.find(r, acting); ok && (!basic || !acting || u.Role != users.Viewer) {
		return u, 0, nil
	}
	if basic {
		return l.open(r, name, password, r.Header.Get("Authorization"))
	}
	return users.User{}, http.StatusUnauthorized, errLogIn
}

func (l *logins) find(r *http.Request, acting bool) (users.User, bool) {
	all, _ := users.Read(l.stateDir) // without the file nobody is a user
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[keyOf(r)]
	if s == nil {
		return users.User{}, false
	}
	if time.Since(s.began) > sessionTime || all.Find(s.user.Name) != s.user {
		delete(l.sessions, keyOf(r))
		return users.User{}, false
	}
	u := s.user
	if time.Since(s.used) > idleTime {
		u.Role = users.Viewer
	} else if acting {
		s.used = time.Now()
	}
	return u, true
}

// identity is what the API says of a session.
type identity struct {
	Name  string     `json:"name"`
	Role  users.Role `json:"role"`
	Token string     `json:"token,omitempty"`
}

func (l *logins) logIn(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Name     string `json:"name"`
		Password string `json:"password"`
	}
	if err := decode(w, r, &given); err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	token := rand.Text()
	if u, code, err := l.open(r, given.Name, given.Password, "Bearer "+token); err != nil {
		refuse(w, code, err)
	} else {
		reply(w, http.StatusOK, identity{u.Name, u.Role, token})
	}
}

func (l *logins) whoAmI(w http.ResponseWriter, r *http.Request) {
	if u, code, err := l.user(r, false); err != nil {
		refuse(w, code, err)
	} else {
		reply(w, http.StatusOK, identity{Name: u.Name, Role: u.Role})
	}
}

func (l *logins) logOut(w http.ResponseWriter, r *http.Request) {
	if u, ok := l.find(r, false); ok {
		l.record(who(u, r), "logged out")
	}
	l.mu.Lock()
	delete(l.sessions, keyOf(r))
	l.mu.Unlock()
	reply(w, http.StatusOK, Answer{Text: "logged out"})
}

// admit is the gate of the web. Nothing stands in the way of a stop, not even a password or the disk.
func (l *logins) admit(r *http.Request, c *Command) (int, error) {
	if c.Action == Stop {
		l.mu.Lock()
		defer l.mu.Unlock()
		c.Who = who(users.User{}, r)
		session := l.sessions[keyOf(r)]
		if session != nil && time.Since(session.used) <= idleTime {
			c.Who = who(session.user, r)
		}
		return 0, nil
	}
	u, code, err := l.user(r, true)
	needs := users.Operator
	if c.Action == Activate || c.Action == Reload {
		needs = users.Engineer
	}
	c.Who = who(u, r)
	switch {
	case err != nil:
		return code, err
	case !u.Role.Covers(needs):
		l.record(c.Who, fmt.Sprintf("%s was refused to the role %s", c.Action, u.Role))
		return http.StatusForbidden, fmt.Errorf(
			"that needs the role %s, and this login has %s; log in as one who has it", needs, u.Role)
	case c.Reason == "" && c.Action != Ack:
		return http.StatusBadRequest, errors.New("give a reason, for the journal")
	}
	return 0, nil
}
